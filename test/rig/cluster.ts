import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, callOk, type Endpoint, type Reply, type Untyped } from "./api.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { uniqueName } from "./names.ts";
import { exec } from "./process.ts";
import { lessCollecting } from "./thrift.ts";
import { tool } from "./tools.ts";

export interface ClusterAddress extends Endpoint {
  /** A folder that is removed with the cluster. It holds the servers' logs. */
  directory: string;
  /** The path of an administrator's kubeconfig, whose one context is `local`. */
  kubeconfig: string;
  /** The stand-in kubelet's URL, where one runs. */
  kubelet?: string;
}

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

export interface Cluster extends ClusterAddress {
  /** Standard output; throws if kubectl fails. An object as `input` is sent as JSON. */
  kubectl(args: string[], input?: string | object): Promise<string>;
  /** Never throws on a status. A PATCH is a merge patch unless `contentType` says otherwise. */
  api(method: string, path: string, body?: unknown, contentType?: string): Promise<Reply>;
  /** The object at `path`, or undefined if there is none. */
  get(path: string): Promise<Untyped>;
  /** Makes a namespace with a unique name, and returns the name. */
  namespace(prefix?: string): Promise<string>;
  /** The path of a kubeconfig in which every one of these contexts leads here. */
  kubeconfigWith(...contexts: string[]): string;
  /** A new identity that may do only what `rules` allow: everywhere, or in one namespace. */
  limitedUser(rules: Rule[], namespace?: string): Promise<Endpoint & { username: string; kubeconfig: string }>;
  /** Lets the namespace's Pods with this held image go on, now and from now on. Use another tag to hold again. */
  release(namespace: string, image: string): Promise<void>;
}

export function connect(address: ClusterAddress): Cluster {
  const scratch = (): string => join(address.directory, uniqueName("kubeconfig"));
  return {
    ...address,
    kubectl: (args, input) =>
      exec(tool("kubectl"), args, {
        env: { ...lessCollecting, KUBECONFIG: address.kubeconfig, KUBECACHEDIR: join(address.directory, "cache") },
        input: typeof input === "object" ? JSON.stringify(input) : input,
      }),
    api: (...request) => call(address, ...request),
    async get(path) {
      const { status, body } = await call(address, "GET", path);
      if (status !== 200 && status !== 404) throw new Error(`GET ${path} answered ${status}: ${body.message}`);
      return status === 200 ? body : undefined;
    },
    async namespace(prefix) {
      const name = uniqueName(prefix);
      await callOk(address, "POST", "/api/v1/namespaces", { metadata: { name } });
      return name;
    },
    kubeconfigWith: (...names) => writeKubeconfig(scratch(), Object.fromEntries(names.map((name) => [name, address]))),
    async limitedUser(rules, namespace) {
      const { username, token } = await createUser(address, rules, namespace);
      const user = { server: address.server, ca: address.ca, token };
      return { ...user, username, kubeconfig: writeKubeconfig(scratch(), { local: user }) };
    },
    async release(namespace, image) {
      if (!address.kubelet) throw new Error("this control plane was started without controllers");
      const query = new URLSearchParams({ namespace, image });
      await callOk({ ...address, server: address.kubelet }, "POST", `/release?${query}`);
    },
  };
}

async function createUser(
  admin: Endpoint,
  rules: Rule[],
  namespace?: string,
): Promise<{ username: string; token: string }> {
  const post = (path: string, body: object): Promise<Untyped> => callOk(admin, "POST", path, body);
  const name = uniqueName("user");
  const username = `system:serviceaccount:default:${name}`;
  const metadata = { name };
  const accounts = "/api/v1/namespaces/default/serviceaccounts";
  const rbac = "/apis/rbac.authorization.k8s.io/v1";
  // RBAC takes effect a moment after it is written. This harmless rule shows when.
  const probe = { apiGroups: ["rig.test"], resources: ["probes"], verbs: ["get"] };

  await post(accounts, { metadata });
  await post(`${rbac}/clusterroles`, { metadata, rules: [...rules, probe] });
  await post(namespace ? `${rbac}/namespaces/${namespace}/rolebindings` : `${rbac}/clusterrolebindings`, {
    metadata,
    roleRef: { kind: "ClusterRole", name },
    subjects: [{ kind: "User", name: username }],
  });
  const spec = {
    user: username,
    resourceAttributes: { group: "rig.test", resource: "probes", verb: "get", namespace },
  };
  while (!(await post("/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed) await sleep(20);
  return { username, token: (await post(`${accounts}/${name}/token`, { spec: {} })).status.token };
}
