import { formatTarget, problemsOf, type Target, type TargetRef } from "@fairlead/model";
import { approver, type Reviewed } from "./approval.ts";
import { fromBefore } from "./base.ts";
import { CanaryComment } from "./canary-comment.ts";
import { runAndRecord } from "./deployments.ts";
import { History, MAX_COMMITS } from "./history.ts";
import type { Flow, Outcome } from "./job.ts";
import { commentOutcomes } from "./outcome-comment.ts";
import { removes } from "./record.ts";
import { plannedChanges, reviewAgainst, reviewBlind } from "./review.ts";
import type { PushTrigger } from "./trigger.ts";

/** What reviewers saw of the commits that a target is about to get. */
interface Evidence {
  pulls: Reviewed[];
  approves(target: TargetRef, id: string): boolean;
  /** Why `pulls` may be incomplete. */
  failure?: string;
}

async function gather(history: History, commits: string[], known: Reviewed[] = []): Promise<Evidence> {
  try {
    const pulls = await history.reviews(commits);
    return { pulls, approves: approver(pulls) };
  } catch (error) {
    return { pulls: known, approves: approver(known), failure: problemsOf(error)[0]?.message };
  }
}

/** Answers as `History.since` does, for when GitHub fails to. Throws GitHub's `error` if the clone cannot tell either. */
async function askClone(
  { host: { checkout } }: Flow,
  deployed: string,
  { commit }: PushTrigger,
  error: unknown,
): Promise<string[] | undefined> {
  const added = await checkout.between(deployed, commit);
  if (added) return added.slice(0, MAX_COMMITS);
  if (await checkout.between(commit, deployed)) return undefined;
  throw error;
}

/** Applies a push to the default branch, held against the plans that its pull requests showed. */
export async function onMerge(flow: Flow, push: PushTrigger): Promise<Outcome> {
  const history = new History(flow.repository, push);
  const [latest, before] = await Promise.all([gather(history, [push.commit]), fromBefore(flow, push.before)]);
  const gathered = new Map<string, Evidence>();
  const evidenceFor = (target: TargetRef): Evidence => gathered.get(formatTarget(target)) ?? latest;

  const progress = new CanaryComment(flow, latest.pulls[0]?.number);
  const { result, wrote, warnings } = await runAndRecord(flow, {
    command: "apply",
    commit: push.commit,
    ...before.request,
    onEvent: (event) => progress.note(event),
    allowDelete: flow.job.request.allowDelete || ((target, id) => evidenceFor(target).approves(target, id)),
    async superseded(target: Target, deployed: string) {
      const commits = await history.since(deployed).catch((error) => askClone(flow, deployed, push, error));
      if (!commits) return `A later commit, ${deployed.slice(0, 7)}, is already deployed.`;
      gathered.set(formatTarget(target), await gather(history, [push.commit, ...commits], latest.pulls));
      return undefined;
    },
    async review(plan) {
      const { pulls, failure } = evidenceFor(plan);
      const direct = latest.pulls.length === 0 && !latest.failure;
      if (!direct) return failure ? reviewBlind(failure, plan) : reviewAgainst(pulls, plan);
      if (!plan.changes.some(removes)) return {};
      return history.unlinked().then(
        (found) => (found.length > 0 ? reviewAgainst([...found, ...pulls], plan) : {}),
        (error) => reviewBlind(problemsOf(error)[0]?.message ?? "", plan),
      );
    },
  });

  // GitHub drops queued runs, so this one may also have deployed earlier pull requests.
  const earlier = result.targets.flatMap((target) =>
    evidenceFor(target).pulls.filter((pull) => plannedChanges(pull, target)),
  );
  const numbers = [...latest.pulls, ...earlier].map(({ number }) => number);
  const failures = [...(await progress.close()), ...(await commentOutcomes(flow, numbers, result, wrote))];
  return { result, errors: [], warnings: [...before.warnings, ...warnings, ...failures] };
}
