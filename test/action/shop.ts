import { onTestFinished } from "vitest";
import { type ActionOptions, runAction, spawnAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import { sharedCluster, uniqueName } from "../rig/index.ts";

export const LABEL = "fairlead:allow-delete";

export const configMap = (name, data = { value: "1" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
});

export const claim = (name) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});

/**
 * A repository on the stand-in GitHub whose project deploys `k8s/`, which starts with the ConfigMap `cart`.
 * `more` is added to fairlead.yaml.
 */
export async function openShop(files = {}, targets = { staging: {} }, more = {}) {
  const cluster = await sharedCluster();
  const name = uniqueName("shop");
  const namespaceOf = (target = "staging") => `${name}-${target}`;
  const declared = Object.entries(targets).map(([target, own]) => [
    target,
    { context: "local", namespace: namespaceOf(target), ...own },
  ]);
  const github = await startGitHub({
    "fairlead.yaml": {
      name,
      args: { size: 1 },
      targets: Object.fromEntries(declared),
      steps: [{ name: "base", manifests: "k8s", template: true }],
      ...more,
    },
    "k8s/cart.yaml": configMap("cart"),
    ...files,
  });
  onTestFinished(github.stop);
  const run = (event, inputs = {}, options: ActionOptions = {}) =>
    runAction(github, event, { kubeconfig: cluster.kubeconfig, inputs, ...options });
  return {
    cluster,
    github,
    name,
    namespace: namespaceOf(),
    run,
    spawn: (event) => spawnAction(github, event, { kubeconfig: cluster.kubeconfig }),
    /** Applies `main` as it is. */
    async deploy(inputs = {}) {
      const { code, log } = await run(github.push(), inputs);
      if (code !== 0) throw new Error(log);
    },
    value: async (map, target?) =>
      (await cluster.get(`/api/v1/namespaces/${namespaceOf(target)}/configmaps/${map}`))?.data.value,
    async hasClaim(claimName) {
      const found = await cluster.get(`/api/v1/namespaces/${namespaceOf()}/persistentvolumeclaims/${claimName}`);
      return found !== undefined && !found.metadata.deletionTimestamp;
    },
    /** A comment without what differs between runs. */
    steady: (text) =>
      `${text}\n`
        .replace(/^<!--.*\n/, "")
        .replaceAll(name, "shop")
        .replaceAll(github.url, "https://github.com")
        .replace(/Commit `\w+`/, "Commit `0123456`"),
  };
}

export const changesOf = ({ result }) =>
  result.targets.flatMap(({ changes }) => changes.map(({ action, id }) => `${action} ${id.split(":").at(-1)}`));

export const codesOf = ({ result }) =>
  [result, ...result.targets].flatMap(({ errors }) => errors.map(({ code }) => code));
