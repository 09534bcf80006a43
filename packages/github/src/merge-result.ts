import { fail, type Problem, problem } from "@fairlead/model";
import type { Commit, GitCheckout } from "./git-checkout.ts";
import { compare } from "./history.ts";
import type { Flow } from "./job.ts";
import type { PullRequestTrigger } from "./trigger.ts";

export interface MergeResult {
  /** The commit that the checkout differs from by the pull request's changes alone. */
  base: string;
  warnings: Problem[];
}

/** GitHub's test merge if `accepts` finds it current, or else one that is made here. */
export async function findMerge(
  checkout: GitCheckout,
  { base, head, merge }: Pick<PullRequestTrigger, "base" | "head" | "merge">,
  accepts: (base: string | undefined) => boolean = () => true,
): Promise<Commit | undefined> {
  const given = merge && (await checkout.bring(merge)) ? await checkout.read(merge) : undefined;
  if (given?.parents[1] === head && accepts(given.parents[0])) return given;
  const commit = await checkout.merge(base, head);
  return commit ? { commit, parents: [base, head] } : undefined;
}

/** Whether the checkout proves to hold none of these commits. An earlier step may have committed on top of one. */
async function lacks(checkout: GitCheckout, commit: string, wanted: string[]): Promise<boolean> {
  for (const each of wanted) {
    if (!(await checkout.changedSince(each))?.length || (await checkout.between(each, commit))) return false;
  }
  return true;
}

/** A plan is true only of the merge result: a branch that lags seems to undo all that it lacks. */
export async function withMergeResult<Value>(
  { host: { checkout }, repository }: Flow,
  pull: PullRequestTrigger,
  use: (result: MergeResult) => Promise<Value>,
): Promise<Value> {
  const { commit, parents = [] } = (await checkout.read()) ?? {};
  const [first, second] = parents;
  if (first && second === pull.head) return use({ base: first, warnings: [] });

  const remedy = pull.merge
    ? "Leave `ref` out of actions/checkout."
    : `Give actions/checkout \`ref: refs/pull/${pull.number}/merge\`.`;
  const elsewhere = `The checkout does not hold this pull request's changes. ${remedy}`;
  if (commit === pull.head) {
    const merge = await findMerge(checkout, pull);
    if (merge) return checkout.at(merge.commit, () => use({ base: merge.parents[0] ?? pull.base, warnings: [] }));
    const behind = (await compare(repository, pull.base, pull.head).catch(() => undefined))?.behind_by;
    if (behind === 0) return use({ base: pull.base, warnings: [] });
    const cause = "The checkout lags behind its base, and their merge conflicts or cannot be fetched.";
    if (behind) fail("not-merge-result", `${cause} ${remedy}`);
  } else if (!pull.merge) {
    fail("not-merge-result", elsewhere);
  } else if (commit === pull.merge) return use({ base: pull.base, warnings: [] });
  else if (commit && (await lacks(checkout, commit, [pull.merge, pull.head]))) fail("not-merge-result", elsewhere);
  const doubt = "The checkout may not be the pull request's merge result, so the merge may differ from this plan.";
  return use({ base: pull.base, warnings: [problem("not-merge-result", `${doubt} ${remedy}`)] });
}
