import { deepStrictEqual } from "node:assert";
import { spawnAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import { type Input, projectFiles } from "./inputs.ts";
import { timeProcess } from "./measure.ts";
import type { Contender } from "./scenarios.ts";
import { ours } from "./tools.ts";

/** The built Action on a pull request, comment included, against the stand-in GitHub on loopback. */
export function actionPlanning(input: Input): Contender {
  return {
    name: "action",
    async prepare(cluster, cleanUp) {
      const github = cleanUp.use(await startGitHub(projectFiles(input, 0, "manifests")));
      await timeProcess(ours().apply, github.origin.directory, cluster.kubeconfig);
      const pullRequest = github.openPullRequest(projectFiles(input, 1, "manifests"));
      return async (kubeconfig) => {
        // The checkout is made before the process starts, as on a runner.
        const { done } = spawnAction(github, pullRequest.event(), { kubeconfig, history: true });
        const began = performance.now();
        const { result } = await done;
        const seconds = (performance.now() - began) / 1000;
        const changed = result.targets.flatMap(({ changes }) => changes.map(({ id }) => id.split(":").at(-1)));
        deepStrictEqual(changed.sort(), input.changed.toSorted());
        return { seconds, peakMegabytes: Number.NaN };
      };
    },
  };
}
