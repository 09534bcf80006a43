import { resolve } from "node:path";
import { Clusters, kubeconfigFiles, loadKubeconfig, SECRET_TYPE } from "@fairlead/kube";
import { fail, isObject, type JsonObject, stringifyJson } from "@fairlead/model";
import { type Config, type Deployment, sourceName } from "./load.ts";

type Kubeconfig = ReturnType<typeof loadKubeconfig>;
type View = Pick<Deployment, "name" | "contexts" | "renameContexts" | "serviceAccountName">;

function impersonating(user: JsonObject, account: string, context: JsonObject): JsonObject {
  const [name, namespace = context.namespace || "default"] = account.split("/").reverse();
  const own = Object.entries(user).filter(([field]) => !/^as(?:-|$)/.test(field));
  return { ...Object.fromEntries(own), as: `system:serviceaccount:${namespace}:${name}` };
}

/** A kubeconfig that holds what the view grants, and no other cluster or credential. */
function narrowed(
  config: Kubeconfig,
  { name: owner, contexts, renameContexts = [], serviceAccountName }: View,
): string {
  const granted = contexts ?? [...config.context.keys()];
  const missing = [...granted, ...renameContexts.map(({ oldContext }) => oldContext)].find(
    (name) => !config.context.has(name) || !granted.includes(name),
  );
  if (missing)
    fail("context-unknown", `${owner} names the context ${missing}, which it does not have. Correct its entry.`);
  const renamed = (name: string): string =>
    renameContexts.find(({ oldContext }) => oldContext === name)?.newContext ?? name;
  const taken = renameContexts.map(({ newContext }) => newContext);
  const kept = granted.filter((name) => renamed(name) !== name || !taken.includes(name));
  const entries = kept.map((old) => {
    const context = config.context.get(old)?.fields ?? {};
    const user = config.user.get(String(context.user))?.fields ?? {};
    const name = renamed(old);
    return {
      cluster: { name, cluster: config.cluster.get(String(context.cluster))?.fields },
      user: { name, user: serviceAccountName ? impersonating(user, serviceAccountName, context) : user },
      context: { name, context: { ...context, cluster: name, user: name } },
    };
  });
  const current = kept.length === 1 ? kept[0] : kept.find((name) => name === config.currentContext);
  // Without a current context, the loader would fall back on the Pod's own service account.
  return stringifyJson({
    "current-context": current === undefined ? "(none)" : renamed(current),
    clusters: entries.map(({ cluster }) => cluster),
    users: entries.map(({ user }) => user),
    contexts: entries.map(({ context }) => context),
  });
}

async function readSecret(own: Kubeconfig, { name, key }: { name: string; key: string }): Promise<string> {
  const clusters = new Clusters(narrowed(own, { name: "The worker" }));
  try {
    const cluster = clusters.connect(undefined, {});
    const namespace = cluster.capabilities.defaultNamespace;
    const data = (await cluster.get({ type: SECRET_TYPE, namespace, name }))?.data;
    const value = isObject(data) ? data[key] : undefined;
    if (!value) fail("kubeconfig-missing", `There is no Secret ${namespace}/${name} with the key ${key}. Create it.`);
    return Buffer.from(String(value), "base64").toString();
  } finally {
    clusters.close();
  }
}

async function wholeOf({ kubeConfig }: Deployment, variables: NodeJS.ProcessEnv): Promise<Kubeconfig> {
  if (!kubeConfig) return loadKubeconfig(undefined, variables);
  if ("file" in kubeConfig) return loadKubeconfig(undefined, { KUBECONFIG: kubeConfig.file });
  return loadKubeconfig(await readSecret(loadKubeconfig(undefined, variables), kubeConfig.secretRef));
}

/** The files or the Secret that an entry's kubeconfig is read from. */
function placesOf({ kubeConfig }: Deployment, variables: NodeJS.ProcessEnv): string[] {
  if (!kubeConfig) return kubeconfigFiles(variables).map((file) => resolve(file));
  return ["file" in kubeConfig ? kubeConfig.file : stringifyJson(kubeConfig.secretRef)];
}

/** A source that had all of a shared kubeconfig could pick another's cluster, or read the Secret that leads there. */
function refuseShared(deployment: Deployment, whole: Kubeconfig, config: Config, variables: NodeJS.ProcessEnv): void {
  const { name, sourceRef, contexts } = deployment;
  if (contexts) return;
  const own = placesOf(deployment, variables);
  const isExposed = (other: Deployment): boolean =>
    (whole.context.size > 1 && placesOf(other, variables).some((place) => own.includes(place))) ||
    (!deployment.kubeConfig && other.kubeConfig !== undefined && "secretRef" in other.kubeConfig);
  const other = config.deployments.find(
    (each) => sourceName(each.sourceRef) !== sourceName(sourceRef) && isExposed(each),
  );
  if (!other) return;
  const risk = `${name} would get all of its kubeconfig, and with it the clusters of ${other.name}.`;
  fail("invalid-config", `${risk} Give it \`contexts\`, or a \`kubeConfig\` of its own.`);
}

/** Read and checked anew for each job, so that rotated credentials need no restart and an added context opens nothing. */
export async function kubeconfigOf(
  deployment: Deployment,
  config: Config,
  variables: NodeJS.ProcessEnv,
): Promise<string> {
  const whole = await wholeOf(deployment, variables);
  refuseShared(deployment, whole, config, variables);
  return narrowed(whole, deployment);
}

/** At the start, for kubeconfigs that are files. One that cannot be read fails its own jobs only. */
export async function refuseSharedKubeconfigs(config: Config, variables: NodeJS.ProcessEnv): Promise<void> {
  for (const deployment of config.deployments) {
    if (deployment.contexts || "secretRef" in (deployment.kubeConfig ?? {})) continue;
    const whole = await wholeOf(deployment, variables).catch(() => undefined);
    if (whole) refuseShared(deployment, whole, config, variables);
  }
}
