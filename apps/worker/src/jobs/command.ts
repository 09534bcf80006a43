import { formatTarget, hasFailed, type TargetRef } from "@fairlead/model";
import type { Deployment } from "../config/load.ts";
import type { TaskOf } from "../queue.ts";
import { type JobContext, requestDeploy } from "../worker.ts";
import { asRun, carryOut } from "./flow.ts";

/** A command for one target, from the dashboard or the API. */
export async function command(context: JobContext, deployment: Deployment, task: TaskOf<"command">): Promise<void> {
  const { fleet, sources, signal } = context;
  const { target, revision, allowDelete } = task;
  const { name, sourceRef } = deployment;
  const seenAt = (await fleet.target(name, target))?.state.seenAt;
  if (!seenAt) return;
  const destroys = task.command === "destroy";
  const only = (other: TargetRef): boolean => formatTarget(other) === formatTarget(target);
  const { result } = await asRun(context, `${task.command} ${formatTarget(target)}`, async () => {
    const newest = await sources.update(sourceRef, signal);
    // With `base`, a destroy takes only a target that the newest revision lacks. The others need one that has it.
    const commit = destroys ? newest : seenAt;
    const request = { revision, allowDelete, base: destroys ? seenAt : undefined };
    return sources.lend(sourceRef, commit, (copy) =>
      carryOut(
        context,
        { deployments: [deployment], copy, identity: name, command: task.command, only, admits: only, request },
        { type: "dispatch", commit },
      ),
    );
  });
  if (task.command === "pause") return;
  const kept = result.targets.some(({ changes }) => changes.some(({ action }) => action === "orphan"));
  if (!destroys) await requestDeploy(context, name);
  else if (!hasFailed(result) && !kept && !deployment.dryRun) await fleet.forget(name, target);
}
