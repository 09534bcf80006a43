import { type Command, fail, WRITING_COMMANDS } from "@fairlead/model";
import { runAndRecord } from "./deployments.ts";
import { type Flow, type Outcome, publish, publishFailure } from "./job.ts";
import { onMerge } from "./merge.ts";
import { onPullRequest } from "./pull-request.ts";
import type { Trigger } from "./trigger.ts";

async function route(flow: Flow, trigger: Trigger, command: Command): Promise<Outcome> {
  if (trigger.type === "ref-deleted") {
    const result = { command, errors: [], targets: [] };
    await publish(flow.host, result);
    return { result, errors: [], warnings: [] };
  }
  if (WRITING_COMMANDS.includes(command) && (trigger.type === "pull-request" || trigger.type === "unmerged")) {
    const remedy = "Run it on a push to the default branch, or on workflow_dispatch.";
    fail("unmerged-write", `The command ${command} writes, and this commit is not merged. ${remedy}`);
  }
  if (trigger.type === "pull-request") return onPullRequest(flow, trigger, command);
  if (trigger.type === "push" && command === "apply") return onMerge(flow, trigger);
  const { result, warnings } = await runAndRecord(flow, { command, commit: trigger.commit });
  return { result, errors: [], warnings };
}

/** Does what an event calls for, and reports it. The host is always given a result to publish. */
export async function handle(flow: Flow, trigger: Trigger): Promise<Outcome> {
  const command = flow.job.command ?? (trigger.type === "push" ? "apply" : "plan");
  try {
    return await route(flow, trigger, command);
  } catch (error) {
    return publishFailure(flow.host, command, error);
  }
}
