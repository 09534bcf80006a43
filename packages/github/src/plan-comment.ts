import { locatedId, type Problem, problem, problemsOf, type Result, type TargetRef } from "@fairlead/model";
import { APPROVAL_LABEL, labelEvent, type Reviewed } from "./approval.ts";
import { commentBody, findComment, type OwnComment, ownComments, recordsIn, writeComment } from "./comments.ts";
import { getPull } from "./history.ts";
import type { Flow, Outcome } from "./job.ts";
import { decodeRecord, encodeRecord, recordOf } from "./record.ts";
import { GitHubError, orAbsent } from "./repository.ts";
import type { PullRequestTrigger } from "./trigger.ts";

export interface Thread extends Reviewed {
  /** It has moved to another head, or is closed and its comment is the record of what was reviewed. */
  stale: boolean;
  comment?: OwnComment;
  /** When it was asked for, in `performance.now()` time. */
  askedAt: number;
}

/** No later run can start and comment in less time, so a reading as young as this is as good as a new one. */
const FRESH_MS = 1000;

const ADVICE = `> [!IMPORTANT]
> To approve the deletions and replacements above, add the label \`${APPROVAL_LABEL}\` (if it is there, remove it first). It covers only what this comment lists at that moment.`;

export function awaitingApproval({ targets }: Result): { target: TargetRef; id: string }[] {
  return targets.flatMap((target) => {
    const refused = target.errors.some(({ code }) => code === "mass-deletion");
    return target.changes
      .filter(({ needsApproval, blocked, action }) => needsApproval && (refused || blocked || action === "orphan"))
      .map((change) => ({ target, id: locatedId(change) }));
  });
}

export async function readThread(
  { repository, job }: Flow,
  { number, head }: Pick<PullRequestTrigger, "number" | "head">,
): Promise<Thread> {
  const askedAt = performance.now();
  const [pull, comments] = await Promise.all([orAbsent(getPull(repository, number)), ownComments(repository, number)]);
  return {
    number,
    stale: pull !== undefined && (pull.head.sha !== head || pull.state === "closed"),
    comment: findComment(comments, "plan", job),
    records: recordsIn(comments),
    label: pull && (await labelEvent(repository, pull)),
    askedAt,
  };
}

async function write(
  flow: Flow,
  pull: PullRequestTrigger,
  { result, warnings }: Outcome,
  early: Thread | undefined,
): Promise<Problem[]> {
  // A label that was set since the reading would pass for an approval of what this comment is first to show.
  const guarded = result.targets.some(({ changes }) => changes.some(({ needsApproval }) => needsApproval));
  const fresh = early && !guarded && performance.now() - early.askedAt < FRESH_MS;
  const thread = fresh ? early : await readThread(flow, pull);
  if (thread.stale)
    return [problem("stale", "The pull request has moved on, so this plan is in the job summary only.")];
  const data = encodeRecord(recordOf(result, decodeRecord(thread.comment?.data), thread.label));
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

/** `early` is the thread as it was read while the plan was being made. */
export async function commentPlan(
  flow: Flow,
  pull: PullRequestTrigger,
  outcome: Outcome,
  early?: Promise<Thread | undefined>,
): Promise<Outcome> {
  const readOnly = pull.fork && pull.merge !== undefined;
  if (readOnly || flow.job.comment === false || flow.job.request.signal?.aborted) return outcome;
  try {
    return { ...outcome, warnings: [...outcome.warnings, ...(await write(flow, pull, outcome, await early))] };
  } catch (error) {
    // A green check would vouch for an older comment.
    if (!(error instanceof GitHubError && error.forbidden)) return { ...outcome, errors: problemsOf(error) };
    const message = "The token may not comment, so the plan is in the job summary only. Grant `pull-requests: write`.";
    return { ...outcome, warnings: [...outcome.warnings, problem("read-only-token", message)] };
  }
}
