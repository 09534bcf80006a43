import type { Task } from "../queue.ts";
import type { JobContext } from "../worker.ts";
import { command } from "./command.ts";
import { approve, comment, mergeGroup, plan, preview } from "./pull-request.ts";
import { reconcile } from "./reconcile.ts";

export async function perform(context: JobContext, task: Task): Promise<void> {
  // The file may have lost the entry since the job was stored.
  const deployment = context.config.deployments.find(({ name }) => "deployment" in task && name === task.deployment);
  switch (task.type) {
    case "reconcile":
      return deployment && reconcile(context, deployment);
    case "command":
      return deployment && command(context, deployment, task);
    case "approve":
      return deployment && approve(context, task);
    case "plan":
      return plan(context, task);
    case "preview":
      return preview(context, task);
    case "merge-group":
      return mergeGroup(context, task);
    case "comment":
      return comment(context, task);
  }
}
