import {
  type Command,
  fail,
  locatedId,
  type Problem,
  problem,
  problemsOf,
  type Result,
  type TargetRef,
} from "@fairlead/model";
import { APPROVAL_LABEL, approver, labelEvent } from "./approval.ts";
import { baseForRemovals, inspectCheckout } from "./checkout.ts";
import { commentBody, findComment, type OwnComment, ownComments, writeComment } from "./comments.ts";
import { getPull } from "./history.ts";
import { type Flow, type Outcome, publish, runCommand } from "./job.ts";
import { decodeRecord, encodeRecord, type PlanRecord, recordOf } from "./record.ts";
import { GitHubError } from "./repository.ts";
import type { PullRequestTrigger } from "./trigger.ts";

interface Thread {
  /** It has moved to another head, or is closed and its comment is the record of what was reviewed. */
  stale: boolean;
  comment?: OwnComment;
  record?: PlanRecord;
  label?: number;
}

const ADVICE = `> [!IMPORTANT]
> To approve the deletions and replacements above, add the label \`${APPROVAL_LABEL}\` (if it is there, remove it first). It covers only what this comment lists at that moment.`;

function awaitingApproval({ targets }: Result): { target: TargetRef; id: string }[] {
  return targets.flatMap((target) => {
    const refused = target.errors.some(({ code }) => code === "mass-deletion");
    return target.changes
      .filter(({ needsApproval, blocked, action }) => needsApproval && (refused || blocked || action === "orphan"))
      .map((change) => ({ target, id: locatedId(change) }));
  });
}

async function readThread({ repository, job }: Flow, { number, head }: PullRequestTrigger): Promise<Thread> {
  const [pull, comments] = await Promise.all([getPull(repository, number), ownComments(repository, number)]);
  const comment = findComment(comments, "plan", job);
  const label = await labelEvent(repository, pull);
  return {
    stale: pull.head.sha !== head || pull.state === "closed",
    comment,
    record: decodeRecord(comment?.data),
    label,
  };
}

async function comment(flow: Flow, pull: PullRequestTrigger, result: Result, warnings: Problem[]): Promise<Problem[]> {
  const thread = await readThread(flow, pull);
  if (thread.stale)
    return [problem("stale", "The pull request has moved on, so this plan is in the job summary only.")];
  const data = encodeRecord(recordOf(result, thread.record, thread.label));
  const message = "This plan has too many deletions to record, so the merge will refuse them. Split the pull request.";
  const own = data ? [] : [problem("too-many-deletions", message)];
  const advice = awaitingApproval(result).length > 0 ? ADVICE : undefined;
  const body = commentBody(flow.job, { kind: "plan", data: data ?? "" }, result, {
    advice,
    warnings: [...warnings, ...own],
  });
  await writeComment(flow.repository, pull.number, body, thread.comment);
  return own;
}

/** Most plans need no approval, so the first asks GitHub nothing. One that the label changes is made again. */
async function planWithApprovals(flow: Flow, pull: PullRequestTrigger, base: string): Promise<Result> {
  const request = {
    command: "plan",
    commit: pull.head,
    base: await baseForRemovals(flow.host, base),
    trustedBase: base,
  } as const;
  const result = await runCommand(flow, request);
  const waiting = awaitingApproval(result);
  if (waiting.length === 0) return result;
  // The comment reads the thread again, and reports a failure to.
  const { record, label } = await readThread(flow, pull).catch((): Partial<Thread> => ({}));
  const allowDelete = approver([{ number: pull.number, records: record ? [record] : [], label }]);
  return waiting.some(({ target, id }) => allowDelete(target, id))
    ? runCommand(flow, { ...request, allowDelete })
    : result;
}

async function runForFork(flow: Flow, pull: PullRequestTrigger, command: Command, base: string): Promise<Result> {
  if (command !== "plan")
    fail("untrusted", `A pull request from a fork can only be planned. Remove \`command: ${command}\`.`);
  if (!(await flow.host.changedSince(base))) {
    fail(
      "no-base",
      `The base commit ${base.slice(0, 7)} could not be fetched. Give actions/checkout \`fetch-depth: 2\`.`,
    );
  }
  return runCommand(flow, { command, commit: pull.head, untrusted: true, offlineBase: base, kubeconfig: undefined });
}

async function runOther(flow: Flow, pull: PullRequestTrigger, command: Command, base: string): Promise<Result> {
  // This fetches the base commit if the checkout lacks it.
  await flow.host.changedSince(base);
  return runCommand(flow, { command, commit: pull.head, trustedBase: base });
}

export async function onPullRequest(flow: Flow, pull: PullRequestTrigger, command: Command): Promise<Outcome> {
  const { base, warnings } = await inspectCheckout(flow, pull);
  const result = await (pull.fork
    ? runForFork(flow, pull, command, base)
    : command === "plan"
      ? planWithApprovals(flow, pull, base)
      : runOther(flow, pull, command, base));
  await publish(flow.host, result, warnings);

  const readOnly = pull.fork && pull.merge !== undefined;
  if (command !== "plan" || readOnly || flow.job.request.signal?.aborted) return { result, errors: [], warnings };
  try {
    return { result, errors: [], warnings: [...warnings, ...(await comment(flow, pull, result, warnings))] };
  } catch (error) {
    // A green check would vouch for an older comment.
    if (!(error instanceof GitHubError && error.forbidden)) return { result, errors: problemsOf(error), warnings };
    const message = "The token may not comment, so the plan is in the job summary only. Grant `pull-requests: write`.";
    return { result, errors: [], warnings: [...warnings, problem("read-only-token", message)] };
  }
}
