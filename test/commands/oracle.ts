import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Cluster, exec, start, tool, type Untyped } from "../rig/index.ts";
import type { Exit } from "../rig/process.ts";

export type StepKind = "manifests" | "kustomize" | "helm";

export interface ObjectName {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** What kubectl, Kustomize and Helm make of a folder, with no part of Fairlead involved. */
export interface Oracle {
  /** The live objects that the folder describes. One that is missing is an error. */
  objects(): Promise<ObjectName[]>;
  /** `kubectl diff --server-side`: exit code 0 means no difference, 1 a difference, and more an error. */
  diff(): Promise<Exit>;
}

export const RELEASE_NAME = "app";

export function detectKind(folder: string): StepKind {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (has("Chart.yaml")) return "helm";
  return ["kustomization.yaml", "kustomization.yml", "Kustomization"].some(has) ? "kustomize" : "manifests";
}

export async function oracleFor(cluster: Cluster, folder: string, namespace: string): Promise<Oracle> {
  const kind = detectKind(folder);
  const env = {
    KUBECONFIG: cluster.kubeconfigWith("local"),
    KUBECACHEDIR: join(cluster.directory, "cache"),
    KUBECTL_EXTERNAL_DIFF: undefined,
  };
  // Unlike --namespace, a context's namespace does not forbid the others.
  await exec(tool("kubectl"), ["config", "set-context", "--current", "--namespace", namespace], { env });

  const helmFlags = ["--no-hooks", "--include-crds", "--dry-run=server", "--take-ownership"];
  const renderers = {
    manifests: async () => undefined,
    kustomize: () => exec(tool("kustomize"), ["build", folder]),
    helm: () => exec(tool("helm"), ["template", RELEASE_NAME, folder, ...helmFlags], { env }),
  };
  const kubectl = async (...args: string[]): Promise<Exit> => {
    const input = await renderers[kind]();
    const source = input === undefined ? ["--recursive", "--filename", folder] : ["--filename", "-"];
    return start(tool("kubectl"), [...args, ...source], { env, input }).done;
  };
  return {
    async objects() {
      const { code, stdout, stderr } = await kubectl("get", "--output=json");
      if (code !== 0) throw new Error(`kubectl does not find every object\n${stderr}`);
      const found = JSON.parse(stdout);
      return (found.items ?? [found]).map(({ apiVersion, kind, metadata: { namespace, name } }: Untyped) => ({
        apiVersion,
        kind,
        namespace,
        name,
      }));
    },
    diff: () => kubectl("diff", "--server-side", "--force-conflicts"),
  };
}
