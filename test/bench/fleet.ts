import { deepStrictEqual } from "node:assert";
import { type Cluster, type Files, scratchProject } from "../rig/index.ts";
import { service } from "./inputs.ts";
import { type CommandLine, timeProcess } from "./measure.ts";
import type { Contender, Scenario } from "./scenarios.ts";
import { kubectl, ours, type Tool } from "./tools.ts";

const projects = Array.from({ length: 40 }, (_, n) => `project-${n}`);
export const contexts = Array.from({ length: 12 }, (_, n) => `cluster-${n}`);
const pairs = projects.flatMap((project) =>
  contexts.map((context) => ({ project, context, namespace: `${project}-${context}` })),
);

/** Four services a project. One service of one project changes, on all twelve of its targets. */
function files(version: number): Files {
  const entries = projects.flatMap((name, index) => {
    const targets = Object.fromEntries(
      pairs
        .filter(({ project }) => project === name)
        .map(({ context, namespace }) => [context, { context, namespace }]),
    );
    const manifests = [0, 1, 2, 3].map((n) => [
      `${name}/k8s/svc-${n}.yaml`,
      service(`svc-${n}`, undefined, index + n === 0 ? version : 0),
    ]);
    return [[`${name}/fairlead.yaml`, { name, targets, steps: [{ name: "all", manifests: "k8s" }] }], ...manifests];
  });
  const jobs = pairs.map(
    ({ project, context, namespace }) => `--context ${context} -n ${namespace} -f ${project}/k8s\n`,
  );
  return { ...Object.fromEntries(entries), "jobs.txt": jobs.join("") };
}

const eightAtOnce = (verb: string): CommandLine => [
  "bash",
  "-c",
  `xargs -P 8 -L 1 kubectl ${verb} --server-side < jobs.txt`,
];

function contender(tool: Tool, namespaces: boolean): Contender {
  return {
    name: tool.name,
    async prepare(cluster: Cluster) {
      const { directory, write } = scratchProject(files(0));
      for (const { namespace } of namespaces ? pairs : [])
        await cluster.api("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
      await timeProcess(tool.apply, directory, cluster.kubeconfigWith(...contexts));
      write(files(1));
      return async (kubeconfig) => {
        // xargs exits with 123 when a kubectl found changes.
        const run = await timeProcess(tool.plan ?? ["false"], directory, kubeconfig, [0, 123]);
        deepStrictEqual(
          tool.changesIn(run.output),
          contexts.map(() => "svc-0"),
        );
        return run;
      };
    },
  };
}

export const FLEET: Scenario = {
  key: "fleet",
  title: "plan, 40 projects on 12 targets each",
  goals: [8, 20],
  clusters: contexts.length,
  contenders: [
    contender(ours(), false),
    contender(
      { ...kubectl.manifests, name: "8 kubectl at once", apply: eightAtOnce("apply"), plan: eightAtOnce("diff") },
      true,
    ),
  ],
};
