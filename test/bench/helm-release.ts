import { deepStrictEqual, match } from "node:assert";
import { type Cluster, type Files, scratchProject, tool } from "../rig/index.ts";
import { service } from "./inputs.ts";
import { type CommandLine, timeProcess } from "./measure.ts";
import type { Contender, Scenario } from "./scenarios.ts";
import { ours } from "./tools.ts";

const [SERVICES, CHANGED] = [40, 5];
const fairlead = ours();
const upgrade: CommandLine = [tool("helm"), "upgrade", "--install", "bench", "./chart"];

/** A chart of 200 objects. Each later version changes the same few Deployments again. */
function chartFiles(version: number): Files {
  const templates = Array.from({ length: SERVICES }, (_, n) => [
    `chart/templates/svc-${n}.yaml`,
    service(`svc-${n}`, undefined, n < CHANGED ? version : 0),
  ]);
  const steps = [{ name: "bench", helmRelease: { chart: "./chart" } }];
  return {
    "fairlead.yaml": { name: "bench", targets: { main: { namespace: "default" } }, steps },
    "chart/Chart.yaml": { apiVersion: "v2", name: "bench", version: "1.0.0" },
    ...Object.fromEntries(templates),
  };
}

async function installed(cluster: Cluster, apply: CommandLine) {
  const project = scratchProject(chartFiles(0));
  await timeProcess(apply, project.directory, cluster.kubeconfig);
  return project;
}

function unchanged(name: string, apply: CommandLine, plan: CommandLine, expected: RegExp): Contender {
  return {
    name,
    async prepare(cluster) {
      const { directory } = await installed(cluster, apply);
      return async (kubeconfig) => {
        const run = await timeProcess(plan, directory, kubeconfig);
        match(run.output, expected);
        return run;
      };
    },
  };
}

function upgrading(name: string, apply: CommandLine): Contender {
  return {
    name,
    async prepare(cluster) {
      const { directory, write } = await installed(cluster, apply);
      let version = 0;
      return async (kubeconfig) => {
        write(chartFiles(++version));
        const run = await timeProcess(apply, directory, kubeconfig);
        const { items } = await cluster.get("/apis/apps/v1/namespaces/default/deployments");
        const updated = items.filter(({ spec }) => spec.template.spec.containers[0].image.endsWith(`:1.${version}.0`));
        deepStrictEqual(updated.length, CHANGED);
        return run;
      };
    },
  };
}

export const HELM_RELEASE: Scenario[] = [
  {
    key: "release-plan",
    title: "plan, an unchanged `helmRelease` of 200 objects",
    goals: [0.8, 5],
    contenders: [
      unchanged("fairlead", fairlead.apply, fairlead.plan as CommandLine, /no changes/i),
      unchanged("helm", upgrade, [...upgrade, "--dry-run=server"], /^STATUS: pending-upgrade$/m),
    ],
  },
  {
    key: "release-apply",
    title: "apply of 5 changes to that `helmRelease`, no wait",
    goals: [0.8, 0.8],
    contenders: [upgrading("fairlead", fairlead.apply), upgrading("helm", upgrade)],
  },
];
