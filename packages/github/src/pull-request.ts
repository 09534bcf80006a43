import { type Command, fail, type Result } from "@fairlead/model";
import { approver } from "./approval.ts";
import { fromBase } from "./base.ts";
import type { Request } from "./deployments.ts";
import { type Flow, type Outcome, publish, runCommand } from "./job.ts";
import { withMergeResult } from "./merge-result.ts";
import { awaitingApproval, commentPlan, readThread } from "./plan-comment.ts";
import type { MergeGroupTrigger, PullRequestTrigger } from "./trigger.ts";

/** Most plans need no approval, so the first waits for no answer of GitHub's. One that the label changes is made again. */
async function runWithApprovals(flow: Flow, number: number | undefined, request: Request): Promise<Result> {
  const result = await runCommand(flow, request);
  const waiting = awaitingApproval(result);
  if (waiting.length === 0 || number === undefined) return result;
  // The comment reads the thread again, and reports a failure to.
  const thread = await readThread(flow, { number, head: request.commit }).catch(() => undefined);
  const allowDelete = approver(thread ? [thread] : []);
  return waiting.some(({ target, id }) => allowDelete(target, id))
    ? runCommand(flow, { ...request, allowDelete })
    : result;
}

async function runForFork(flow: Flow, base: string, { command, commit, trustedBase }: Request): Promise<Result> {
  const request = { command, commit, trustedBase, untrusted: true, kubeconfig: undefined };
  if (command === "render") return runCommand(flow, { ...request, offline: true });
  if (command !== "plan")
    fail("untrusted", `A pull request from a fork can only be planned or rendered. Remove \`command: ${command}\`.`);
  if (!(await flow.host.checkout.bring(base))) {
    const remedy = "Give actions/checkout `fetch-depth: 2`.";
    fail("no-base", `The base commit ${base.slice(0, 7)} could not be fetched. ${remedy}`);
  }
  return runCommand(flow, { ...request, offlineBase: base });
}

async function requestFor(
  flow: Flow,
  command: Command,
  commit: string,
  base: string,
): Promise<{ request: Request; warnings: Outcome["warnings"] }> {
  const { request, warnings } = await fromBase(flow, base);
  return {
    request: { command, commit, ...(command === "plan" ? request : { trustedBase: request.trustedBase }) },
    warnings,
  };
}

export async function onPullRequest(flow: Flow, pull: PullRequestTrigger, command: Command): Promise<Outcome> {
  const comments = command === "plan" && !pull.fork && flow.job.comment !== false;
  const early = comments ? readThread(flow, pull).catch(() => undefined) : undefined;
  const outcome = await withMergeResult(flow, pull, async (merge): Promise<Outcome> => {
    const { request, warnings } = await requestFor(flow, command, pull.head, merge.base);
    const result = await (pull.fork
      ? runForFork(flow, merge.base, request)
      : runWithApprovals(flow, pull.number, request));
    return { result, errors: [], warnings: [...merge.warnings, ...warnings] };
  });
  await publish(flow.host, outcome.result, outcome.warnings);
  return command === "plan" ? commentPlan(flow, pull, outcome, early) : outcome;
}

/** The queue's commit is planned as its pull request was, so that what the label approved does not block the queue. */
export async function onMergeGroup(flow: Flow, group: MergeGroupTrigger, command: Command): Promise<Outcome> {
  const { request, warnings } = await requestFor(flow, command, group.commit, group.base);
  const result = await runWithApprovals(flow, group.number, request);
  await publish(flow.host, result, warnings);
  return { result, errors: [], warnings };
}
