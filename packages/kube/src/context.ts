import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digest, fail, type JsonObject, stringifyJson, withTemporaryFolder } from "@fairlead/model";
import { type Cluster as ClusterConfig, newClusters } from "@kubernetes/client-node/dist/config_types.js";
import type { Entry, Kubeconfig } from "./kubeconfig.ts";

/** One kubeconfig context with its cluster and user looked up. */
export interface Context {
  name: string;
  /** Names the context and its server at the start of a message. */
  label: string;
  /** Equal for contexts that reach one server as one identity. */
  key: string;
  url: URL;
  namespace: string;
  cluster: ClusterConfig;
  clusterFields: JsonObject;
  /** As written: the library's `newUsers` drops `tokenFile` and most impersonation fields. */
  user: Entry;
}

const MAX_LISTED = 20;

function listContexts(config: Kubeconfig, wanted = ""): string {
  const isAlike = (name: string): boolean => name.toLowerCase().includes(wanted.toLowerCase());
  const names = [...config.context.keys()].sort((a, b) => Number(isAlike(b)) - Number(isAlike(a)));
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : "";
  return names.slice(0, MAX_LISTED).join(", ") + more;
}

function serverUrl(cluster: ClusterConfig, user: JsonObject, context: string): URL {
  const { server, caData, caFile, skipTLSVerify } = cluster;
  const secure = caData || caFile || skipTLSVerify || user["client-certificate"] || user["client-certificate-data"];
  const text = server.includes("://") ? server : `${secure ? "https" : "http"}://${server}`;
  if (!/^https?:/i.test(text) || !URL.canParse(text)) {
    fail(
      "kubeconfig-invalid",
      `The server of context "${context}" is not an http or https URL. Correct the kubeconfig.`,
    );
  }
  return new URL(text);
}

export function serverOf(url: URL): string {
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function selectContext(config: Kubeconfig, wanted: string | undefined): Context {
  if (config.context.size === 0) {
    fail("kubeconfig-missing", `No cluster is configured in ${config.source}. Point KUBECONFIG at a kubeconfig.`);
  }
  const name = wanted || config.currentContext;
  if (!name) {
    const remedy = `Set the target's "context" to one of: ${listContexts(config)}.`;
    fail("context-unknown", `There is no current context in ${config.source}. ${remedy}`);
  }
  const context = config.context.get(name)?.fields;
  if (!context) {
    const remedy = `Did you mean one of: ${listContexts(config, name)}?`;
    fail("context-unknown", `There is no context "${name}" in ${config.source}. ${remedy}`);
  }
  const lacks = (what: string): never =>
    fail("kubeconfig-invalid", `Context "${name}" needs ${what}, which is not in ${config.source}. Add it.`);

  const clusterFields = config.cluster.get(String(context.cluster))?.fields ?? {};
  const [cluster = lacks(`cluster "${context.cluster ?? ""}" with a server`)] = newClusters(
    [{ name: context.cluster, cluster: clusterFields }],
    { onInvalidEntry: "filter" },
  );
  const user = config.user.get(String(context.user));
  const url = serverUrl(cluster, user?.fields ?? {}, name);
  if (context.user && !user && url.protocol === "https:") lacks(`user "${context.user}"`);
  return {
    name,
    label: `Context "${name}" (${serverOf(url)})`,
    key: digest(stringifyJson([clusterFields, user?.fields])),
    url,
    namespace: String(context.namespace || "default"),
    cluster,
    clusterFields,
    user: user ?? { fields: {} },
  };
}

/** Writes a private kubeconfig that holds this context alone, for a program such as Helm. */
export async function lendKubeconfig<T>(context: Context, use: (path: string) => Promise<T>): Promise<T> {
  const { name, namespace } = context;
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: context.clusterFields }],
    users: [{ name, user: context.user.fields }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
  return withTemporaryFolder(async (folder) => {
    const path = join(folder, "config");
    await writeFile(path, stringifyJson(config), { mode: 0o600 });
    return use(path);
  });
}
