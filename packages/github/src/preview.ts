import { type Command, problem } from "@fairlead/model";
import { fromBase } from "./base.ts";
import { runAndRecord } from "./deployments.ts";
import { getPull } from "./history.ts";
import { type Flow, type Outcome, publishNothing } from "./job.ts";
import { withMergeResult } from "./merge-result.ts";
import { commentOutcomes } from "./outcome-comment.ts";
import type { PullRequestTrigger } from "./trigger.ts";

async function runOnPreview(flow: Flow, pull: PullRequestTrigger, command: Command, base: string): Promise<Outcome> {
  const { request, warnings } = await fromBase(flow, base);
  const ran = await runAndRecord(flow, {
    command,
    commit: pull.head,
    preview: { number: pull.number },
    trustedBase: request.trustedBase,
    // All of a preview is made to be thrown away.
    allowDelete: true,
  });
  const failures = await commentOutcomes(flow, [pull.number], ran.result, ran.wrote);
  return { result: ran.result, errors: [], warnings: [...warnings, ...ran.warnings, ...failures] };
}

/** Keeps a pull request's preview in step with it. Events come late and out of order, so GitHub is asked for its state. */
export async function onPreview(flow: Flow, pull: PullRequestTrigger): Promise<Outcome> {
  const { host, repository, job } = flow;
  if (pull.fork) return publishNothing(host, problem("untrusted", "A pull request from a fork gets no preview."));
  const destroy = (): Promise<Outcome> => runOnPreview(flow, pull, "destroy", pull.base);
  const now = await getPull(repository, pull.number);
  if (now.state === "closed" || job.command === "destroy") return destroy();
  if (pull.closed || now.head.sha !== pull.head) {
    return publishNothing(host, problem("stale", "The pull request has moved on. A later run updates its preview."));
  }
  const applied = await withMergeResult(flow, pull, ({ base }) => runOnPreview(flow, pull, "apply", base));
  // The run for its closing may have come and gone before this one took the lock.
  const after = await getPull(repository, pull.number).catch(() => undefined);
  return after?.state === "closed" ? destroy() : applied;
}
