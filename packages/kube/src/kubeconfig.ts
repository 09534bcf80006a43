import { existsSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fail, isObject, type JsonObject, parseYamlDocuments, readText } from "@fairlead/model";

type Section = "cluster" | "user" | "context";

/** One named entry, as written but with absolute paths. */
export interface Entry {
  fields: JsonObject;
  /** Absent when the kubeconfig was given as text. */
  file?: string;
}

export interface Kubeconfig extends Record<Section, Map<string, Entry>> {
  currentContext?: string;
  /** Where it was looked for, for messages. */
  source: string;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

function resolvePaths(fields: JsonObject, folder: string): void {
  for (const key of PATH_FIELDS) {
    const path = fields[key];
    if (path && typeof path === "string") fields[key] = resolve(folder, path);
  }
  // A bare command is looked up on PATH.
  const { exec } = fields;
  if (isObject(exec) && typeof exec.command === "string" && /[\\/]/.test(exec.command)) {
    exec.command = resolve(folder, exec.command);
  }
}

/** The first file to define a name, or the current context, wins. */
function merge(config: Kubeconfig, text: string, file?: string): void {
  const label = file ?? "kubeconfig";
  const [document] = parseYamlDocuments(text, label);
  if (document === undefined || document === null) return;
  if (!isObject(document)) {
    fail("kubeconfig-invalid", `${label} is not a kubeconfig. Give the file's YAML itself, not a path or base64.`);
  }
  if (document["current-context"]) config.currentContext ??= String(document["current-context"]);
  for (const section of ["cluster", "user", "context"] as const) {
    const items = document[`${section}s`] ?? [];
    if (!Array.isArray(items)) fail("kubeconfig-invalid", `${label}: "${section}s" must be a list.`);
    for (const item of items) {
      if (!isObject(item) || config[section].has(String(item.name))) continue;
      const fields = isObject(item[section]) ? item[section] : {};
      resolvePaths(fields, file ? dirname(file) : ".");
      config[section].set(String(item.name), { fields, file });
    }
  }
}

function addInCluster(config: Kubeconfig, env: NodeJS.ProcessEnv, folder: string): void {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, "token");
  if (!host || !port || !existsSync(tokenFile)) return;
  const name = "in-cluster";
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const namespaceFile = join(folder, "namespace");
  const namespace = env.POD_NAMESPACE || (existsSync(namespaceFile) ? readText(namespaceFile).trim() : undefined);
  config.cluster.set(name, { fields: { server, "certificate-authority": join(folder, "ca.crt") } });
  config.user.set(name, { fields: { tokenFile } });
  config.context.set(name, { fields: { cluster: name, user: name, namespace } });
  config.currentContext = name;
}

export function kubeconfigFiles(env: NodeJS.ProcessEnv): string[] {
  return (env.KUBECONFIG || join(env.HOME || homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
}

/**
 * Finds and merges kubeconfigs as kubectl does. The client library's `KubeConfig` is not used: it refuses a name
 * that two files define, falls back on localhost:8080, and imports an HTTP client that throws on Node 20.
 */
export function loadKubeconfig(
  content?: string,
  env: NodeJS.ProcessEnv = process.env,
  serviceAccountFolder: string = SERVICE_ACCOUNT,
): Kubeconfig {
  const config: Kubeconfig = {
    cluster: new Map(),
    user: new Map(),
    context: new Map(),
    source: "the given kubeconfig",
  };
  if (content) {
    merge(config, content);
    return config;
  }
  const files = kubeconfigFiles(env);
  config.source = files.join(", ");
  for (const file of files) if (file !== devNull && existsSync(file)) merge(config, readText(file), resolve(file));
  if (!config.currentContext) addInCluster(config, env, serviceAccountFolder);
  return config;
}
