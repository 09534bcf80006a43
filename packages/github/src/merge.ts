import {
  formatTarget,
  hasFailed,
  type Problem,
  problemsOf,
  type Result,
  type Target,
  type TargetRef,
} from "@fairlead/model";
import { approver, type Reviewed } from "./approval.ts";
import { baseForRemovals } from "./checkout.ts";
import { commentBody, findComment, ownComments, writeComment } from "./comments.ts";
import { runAndRecord } from "./deployments.ts";
import { History } from "./history.ts";
import type { Flow, Outcome } from "./job.ts";
import { digestOf, targetKey } from "./record.ts";
import { reviewAgainst, reviewBlind } from "./review.ts";
import type { PushTrigger } from "./trigger.ts";

/** What reviewers saw of the commits that a target is about to get. */
interface Evidence {
  pulls: Reviewed[];
  approves(target: TargetRef, id: string): boolean;
  /** Why `pulls` may be incomplete. */
  failure?: string;
}

const MAX_OUTCOME_COMMENTS = 10;

async function gather(history: History, commits: string[], known: Reviewed[] = []): Promise<Evidence> {
  try {
    const pulls = await history.reviews(commits);
    return { pulls, approves: approver(pulls) };
  } catch (error) {
    return { pulls: known, approves: approver(known), failure: problemsOf(error)[0]?.message };
  }
}

function plannedChanges({ records }: Reviewed, target: TargetRef): boolean {
  return records.some(({ targets }) => {
    const record = targets[targetKey(target)];
    return record !== undefined && (record.removals.length > 0 || record.digest !== digestOf([]));
  });
}

async function commentOutcome({ repository, job }: Flow, pull: number, result: Result, wrote: boolean): Promise<void> {
  const existing = findComment(await ownComments(repository, pull), "outcome", job);
  const failed = hasFailed(result);
  // A late or repeated run with nothing to do must not replace the report of the one that deployed.
  const mends = existing?.data === "failed" && result.targets.some(({ status }) => status === "succeeded");
  if (existing && !wrote && !failed && !mends) return;
  const body = commentBody(job, { kind: "outcome", data: failed ? "failed" : "succeeded" }, result, { diffs: false });
  await writeComment(repository, pull, body, existing);
}

/** Applies a push to the default branch, held against the plans that its pull requests showed. */
export async function onMerge(flow: Flow, push: PushTrigger): Promise<Outcome> {
  const history = new History(flow.repository, push);
  const [latest, base] = await Promise.all([gather(history, [push.commit]), baseForRemovals(flow.host, push.before)]);
  const gathered = new Map<string, Evidence>();
  const evidenceFor = (target: TargetRef): Evidence => gathered.get(formatTarget(target)) ?? latest;

  const { result, wrote, warnings } = await runAndRecord(flow, {
    command: "apply",
    commit: push.commit,
    base,
    allowDelete: flow.job.request.allowDelete || ((target, id) => evidenceFor(target).approves(target, id)),
    async superseded(target: Target, deployed: string) {
      const commits = await history.since(deployed);
      if (!commits) return `A later commit, ${deployed.slice(0, 7)}, is already deployed.`;
      gathered.set(formatTarget(target), await gather(history, [push.commit, ...commits], latest.pulls));
      return undefined;
    },
    async review(plan) {
      const { pulls, failure } = evidenceFor(plan);
      const direct = latest.pulls.length === 0 && !latest.failure;
      if (direct) return {};
      return failure ? reviewBlind(failure, plan) : reviewAgainst(pulls, plan);
    },
  });

  // GitHub drops queued runs, so this one may also have deployed earlier pull requests.
  const earlier = result.targets.flatMap((target) =>
    evidenceFor(target).pulls.filter((pull) => plannedChanges(pull, target)),
  );
  const failures: Problem[] = [];
  for (const { number } of [...new Set([...latest.pulls, ...earlier])].slice(0, MAX_OUTCOME_COMMENTS)) {
    await commentOutcome(flow, number, result, wrote).catch((error) => failures.push(...problemsOf(error)));
    if (failures.length > 0) break;
  }
  return { result, errors: [], warnings: [...warnings, ...failures] };
}
