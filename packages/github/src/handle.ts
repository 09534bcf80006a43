import { type Command, fail, WRITING_COMMANDS } from "@fairlead/model";
import { onComment } from "./comment-commands.ts";
import { runAndRecord } from "./deployments.ts";
import { keepDriftIssue } from "./drift-issue.ts";
import { type Flow, type Outcome, publishFailure, publishNothing } from "./job.ts";
import { onMerge } from "./merge.ts";
import { onPreview } from "./preview.ts";
import { onMergeGroup, onPullRequest } from "./pull-request.ts";
import { onResults } from "./results.ts";
import type { Trigger } from "./trigger.ts";

const UNMERGED: Trigger["type"][] = ["pull-request", "merge-group", "unmerged"];

async function route(flow: Flow, trigger: Trigger, command: Command): Promise<Outcome> {
  const { host, job } = flow;
  if (trigger.type === "nothing") return publishNothing(host);
  if (job.results) return onResults(flow, trigger, job.results);
  if (trigger.type === "comment") return onComment(flow, trigger);
  if (job.preview) return trigger.type === "pull-request" ? onPreview(flow, trigger) : publishNothing(host);
  if (WRITING_COMMANDS.includes(command) && UNMERGED.includes(trigger.type)) {
    const remedy = "Run it on a push to the default branch, or on workflow_dispatch.";
    fail("unmerged-write", `The command ${command} writes, and this commit is not merged. ${remedy}`);
  }
  if (trigger.type === "pull-request")
    return trigger.closed ? publishNothing(host) : onPullRequest(flow, trigger, command);
  if (trigger.type === "merge-group") return onMergeGroup(flow, trigger, command);
  if (trigger.type === "unmerged" && trigger.fork) {
    fail("untrusted", "A fork started this run. Plan its pull request on pull_request or pull_request_target.");
  }
  const { base, promote } = job.request;
  // The run says so if one of them is missing.
  for (const commit of [base, promote?.commit]) if (commit) await host.checkout.bring(commit);
  const commit = promote?.commit ?? trigger.commit;
  if (trigger.type === "push" && command === "apply") return onMerge(flow, { ...trigger, commit });
  if ("follows" in trigger && trigger.follows && command === "apply") {
    // The event names the branch's tip, whichever commit the job has checked out.
    const applied = promote?.commit ?? (await host.checkout.read())?.commit ?? commit;
    // Undoing drift is no news for the pull request that was merged last.
    const own = trigger.type === "schedule" ? { ...flow, job: { ...job, comment: false } } : flow;
    return onMerge(own, { type: "push", commit: applied, branch: trigger.follows, message: "" });
  }
  const { result, warnings } = await runAndRecord(flow, { command, commit });
  const outcome = { result, errors: [], warnings };
  return trigger.type === "schedule" ? keepDriftIssue(flow, outcome) : outcome;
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
