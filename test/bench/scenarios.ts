import { deepStrictEqual } from "node:assert";
import { type Cluster, type Files, merged, scratchProject, uniqueName } from "../rig/index.ts";
import { actionPlanning } from "./action.ts";
import { type Format, type Input, projectFiles, services } from "./inputs.ts";
import { type Sample, timeProcess } from "./measure.ts";
import { flux, helm, kubectl, ours, type Tool } from "./tools.ts";

/** One timed run, against the kubeconfig that leads through the link. It checks its own result. */
export type Trial = (kubeconfig: string) => Promise<Omit<Sample, "requests">>;

export interface Contender {
  name: string;
  /** Brings an empty cluster to where the timed work starts. */
  prepare(cluster: Cluster, cleanUp: AsyncDisposableStack): Promise<Trial>;
}

export interface Scenario {
  /** As typed on the command line. */
  key: string;
  title: string;
  /** How many times faster than the fastest other contender the first is meant to be, at 0 and at 30 ms. */
  goals?: [number, number];
  /** How many clusters the kubeconfig names. Default: one. */
  clusters?: number;
  /** Also run the controller manager and the stand-in kubelet. */
  controllers?: boolean;
  contenders: Contender[];
}

function filesFor(tool: Tool, input: Input, version: number, format: Format, name?: string): Files {
  const files = projectFiles(input, version, tool.format ?? format, name);
  return { ...files, "fairlead.yaml": merged(files["fairlead.yaml"], tool.settings ?? {}), ...tool.files };
}

async function deployed(cluster: Cluster, tool: Tool, input: Input, format: Format) {
  const project = scratchProject(filesFor(tool, input, 0, format));
  await (tool.deploy?.(cluster, project.directory) ?? timeProcess(tool.apply, project.directory, cluster.kubeconfig));
  return {
    cwd: project.directory,
    edit: (version: number) => project.write(filesFor(tool, input, version, format)),
  };
}

export function planning(tool: Tool, input: Input, format: Format = "manifests"): Contender {
  return {
    name: tool.name,
    async prepare(cluster) {
      const { cwd, edit } = await deployed(cluster, tool, input, format);
      edit(1);
      return async (kubeconfig) => {
        const run = await timeProcess(tool.plan ?? ["false"], cwd, kubeconfig, [0, 1]);
        deepStrictEqual(
          tool.changesIn(run.output).sort(),
          input.changed.toSorted(),
          `${tool.name} found other changes:\n${run.output.slice(0, 1500)}`,
        );
        return run;
      };
    },
  };
}

async function deploymentsWith(cluster: Cluster, tag: string, prefix: string): Promise<string[]> {
  const { items } = await cluster.get("/apis/apps/v1/deployments");
  return items
    .filter(
      ({ metadata, spec }) =>
        metadata.namespace.startsWith(prefix) && spec.template.spec.containers[0].image.endsWith(tag),
    )
    .map(({ metadata }) => metadata.name);
}

export function updating(tool: Tool, input: Input): Contender {
  return {
    name: tool.name,
    async prepare(cluster) {
      const { cwd, edit } = await deployed(cluster, tool, input, "manifests");
      let version = 0;
      return async (kubeconfig) => {
        edit(++version);
        const run = await timeProcess(tool.apply, cwd, kubeconfig);
        deepStrictEqual((await deploymentsWith(cluster, `:1.${version}.0`, "")).sort(), input.changed.toSorted());
        return run;
      };
    },
  };
}

export function installing(tool: Tool, count: number): Contender {
  return {
    name: tool.name,
    prepare: async (cluster) => async (kubeconfig) => {
      const name = uniqueName();
      const { directory } = scratchProject(filesFor(tool, services(count, 0, name), 0, "manifests", name));
      const run = await timeProcess(tool.apply, directory, kubeconfig);
      deepStrictEqual((await deploymentsWith(cluster, ":1.0.0", name)).length, count);
      return run;
    },
  };
}

/** Among ten thousand ConfigMaps of other people's, in the namespace of the first twenty services. */
function crowded(contender: Contender): Contender {
  return {
    name: "fairlead, crowded",
    async prepare(cluster, cleanUp) {
      const trial = await contender.prepare(cluster, cleanUp);
      const data = { text: "x".repeat(1000) };
      for (let batch = 0; batch < 200; batch++) {
        const post = (n: number) =>
          cluster.api("POST", "/api/v1/namespaces/shop-0/configmaps", {
            metadata: { name: `other-${batch}-${n}` },
            data,
          });
        await Promise.all(Array.from({ length: 50 }, (_, n) => post(n)));
      }
      return trial;
    },
  };
}

export function planScenario(
  key: string,
  title: string,
  goals: [number, number],
  input: Input,
  peers: Tool[],
): Scenario {
  return { key, title, goals, contenders: [ours(), ...peers].map((tool) => planning(tool, input)) };
}

const shop = services(200, 5);
// A contender that stands in several rows is measured once.
const [ourPlan, kubectlPlan, fluxPlan] = [ours(), kubectl.manifests, flux].map((tool) => planning(tool, shop));
const appliers = [ours(), kubectl.manifests, helm];

export const SCENARIOS: Scenario[] = [
  {
    key: "plan",
    title: "plan, 1,010 objects, 5 changed",
    goals: [7, 70],
    contenders: [ourPlan, kubectlPlan, fluxPlan],
  },
  {
    key: "full",
    title: "`plan --full`, the same",
    goals: [2, 35],
    contenders: [planning(ours("--full"), shop), kubectlPlan, fluxPlan],
  },
  {
    key: "apply",
    title: "apply of those 5 changes, no wait",
    goals: [3, 25],
    contenders: appliers.map((tool) => updating(tool, shop)),
  },
  {
    key: "first",
    title: "first apply, no wait",
    goals: [1.5, 12],
    contenders: appliers.map((tool) => installing(tool, 200)),
  },
  planScenario("small", "plan, 21 objects", [0.5, 3], services(4, 1), [kubectl.manifests, flux]),
  {
    key: "kustomize",
    title: "plan, 1,010 objects from Kustomize",
    contenders: [planning(ours(), shop, "kustomize"), planning(kubectl.kustomize, shop, "kustomize"), fluxPlan],
  },
  {
    key: "helm",
    title: "plan, 1,010 objects from a Helm chart",
    contenders: [ours(), kubectl.helm].map((tool) => planning(tool, shop, "helm")),
  },
  { key: "action", title: "the Action's plan against the CLI's", contenders: [actionPlanning(shop), ourPlan] },
  {
    key: "large",
    title: "plan, 10,100 objects against 1,010",
    goals: [0.1, 0.1],
    contenders: [planning(ours(), services(2000, 5)), ourPlan],
  },
  {
    key: "crowded",
    title: "plan, 1,010 objects among 10,000 foreign ones, against none",
    contenders: [crowded(ourPlan), ourPlan],
  },
];
