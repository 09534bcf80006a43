import { join } from "node:path";
import { builtCli, type Cluster, exec, type Files, tool } from "../rig/index.ts";
import type { Format } from "./inputs.ts";
import type { CommandLine } from "./measure.ts";

/** A contender, working in a project's folder. */
export interface Tool {
  name: string;
  /** The form in which it is given the input, where it cannot take the scenario's. */
  format?: Format;
  files?: Files;
  /** Merged into `fairlead.yaml`. */
  settings?: object;
  apply: CommandLine;
  plan?: CommandLine;
  /** Where `apply` cannot make the first deployment. */
  deploy?(cluster: Cluster, cwd: string): Promise<unknown>;
  /** The names of the objects that its plan would change. */
  changesIn(output: string): string[];
}

function matches(output: string, pattern: RegExp): string[] {
  return [...output.matchAll(pattern)].map(([, name]) => String(name));
}

export function ours(...planFlags: string[]): Tool {
  const cli: CommandLine = [tool("node"), builtCli];
  return {
    name: "fairlead",
    apply: [...cli, "apply", "--yes", "--no-wait"],
    plan: [...cli, "plan", ...planFlags],
    changesIn: (output) => matches(output, /^ {2}\S (?:create|update|replace|delete) \S+:(\S+)$/gm),
  };
}

/** CRDs must be served before their resources can be sent, which takes kubectl a second try. */
async function untilApplied(apply: () => Promise<unknown>): Promise<void> {
  await apply().catch(apply).catch(apply);
}

function kubectlWith(source: string): Tool {
  const line = (verb: string): CommandLine => ["bash", "-c", source.replace("VERB", `kubectl ${verb} --server-side`)];
  const [program, ...args] = line("apply");
  return {
    name: "kubectl",
    apply: line("apply"),
    plan: line("diff"),
    deploy: (cluster, cwd) => untilApplied(() => exec(program, args, { cwd, env: { KUBECONFIG: cluster.kubeconfig } })),
    changesIn: (output) => matches(output, /^diff -u .*\.([^.\s]+)$/gm),
  };
}

export const kubectl: Record<Format, Tool> = {
  manifests: kubectlWith("VERB -f k8s"),
  kustomize: kubectlWith("VERB -k k8s"),
  helm: { ...kubectlWith("helm template bench ./k8s | VERB -f -"), name: "helm template, kubectl" },
};

const fluxArguments = ["kustomization", "bench", "--path", "k8s", "--kustomization-file", "flux.yaml", "-n", "default"];

/** `flux diff` asks the cluster for its Kustomization, so the kind must be served. */
const KUSTOMIZATION_CRD = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "kustomizations.kustomize.toolkit.fluxcd.io" },
  spec: {
    group: "kustomize.toolkit.fluxcd.io",
    scope: "Namespaced",
    names: { kind: "Kustomization", plural: "kustomizations" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
};

/** Flux applies from inside the cluster, so only its diff is timed. It is deployed as its controller would. */
export const flux: Tool = {
  name: "flux",
  format: "kustomize",
  files: {
    "flux.yaml": {
      apiVersion: "kustomize.toolkit.fluxcd.io/v1",
      kind: "Kustomization",
      metadata: { name: "bench", namespace: "default" },
      spec: { interval: "1h", path: "k8s", prune: false, sourceRef: { kind: "GitRepository", name: "bench" } },
    },
  },
  apply: ["false"],
  plan: [
    tool("flux"),
    "diff",
    ...fluxArguments,
    "--progress-bar=false",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
  ],
  async deploy(cluster, cwd) {
    await cluster.kubectl(["apply", "-f", "-"], KUSTOMIZATION_CRD);
    await untilApplied(() => cluster.kubectl(["apply", "--validate=false", "-f", join(cwd, "flux.yaml")]));
    const built = await exec(tool("flux"), ["build", ...fluxArguments, "--dry-run"], {
      cwd,
      env: { KUBECONFIG: cluster.kubeconfig },
    });
    await untilApplied(() =>
      cluster.kubectl(["apply", "--server-side", "--field-manager=kustomize-controller", "-f", "-"], built),
    );
  },
  changesIn: (output) => matches(output, /^► \S+\/(\S+) (?:drifted|created|deleted)/gm),
};

/** Helm has no diff of its own, so only its apply is timed. */
export const helm: Tool = {
  name: "helm",
  format: "helm",
  apply: ["bash", "-c", 'helm upgrade --install "$(sed -n "s/^name: //p" fairlead.yaml)" ./k8s'],
  changesIn: () => [],
};
