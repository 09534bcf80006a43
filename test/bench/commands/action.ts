import { spawnAction } from "../../rig/action.ts";
import { startGitHub } from "../../rig/github/index.ts";
import { tenants } from "./tenants.ts";
import { type Tour, tour } from "./tour.ts";

export const actionTour: Tour = async ({ kubeconfig }, count) => {
  await using github = await startGitHub(tenants(count, 0));
  let push = github.push();
  return await tour(
    {
      commit(files) {
        push = github.push(files);
      },
      async run(command, { proposed, flag } = {}) {
        // A fork's pull request is what the Action plans offline.
        const pullRequest = proposed && github.openPullRequest(proposed, { fork: flag === "offline" });
        const event = pullRequest?.event() ?? (command === "apply" ? push : github.dispatch());
        const inputs = { command, ...(flag === "full" && { full: "true" }) };
        // The checkout is made before the process starts, as on a runner.
        const { done } = spawnAction(github, event, { kubeconfig, inputs, history: true });
        const began = performance.now();
        const { result } = await done;
        return [(performance.now() - began) / 1000, result];
      },
    },
    count,
  );
};
