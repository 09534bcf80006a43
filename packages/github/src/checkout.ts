import { fail, type Problem, problem } from "@fairlead/model";
import { compare } from "./history.ts";
import type { Flow, Host } from "./job.ts";
import type { PullRequestTrigger } from "./trigger.ts";

export interface Inspection {
  /** The commit that the checkout differs from by the pull request's changes alone. */
  base: string;
  warnings: Problem[];
}

/** A plan is true only of the merge result: a branch that lags seems to undo all that it lacks. */
export async function inspectCheckout({ host, repository }: Flow, pull: PullRequestTrigger): Promise<Inspection> {
  const { commit, parents = [] } = (await host.checkout()) ?? {};
  const [first, second] = parents;
  if (first && second === pull.head) return { base: first, warnings: [] };

  const remedy = pull.merge
    ? "Leave `ref` out of actions/checkout."
    : `Give actions/checkout \`ref: refs/pull/${pull.number}/merge\`.`;
  const doubt = (base: string, message: string): Inspection => ({
    base,
    warnings: [problem("not-merge-result", `${message} ${remedy}`)],
  });
  if (commit === pull.head) {
    const comparison = await compare(repository, pull.base, pull.head).catch(() => undefined);
    if (comparison?.behind_by === 0) return { base: pull.base, warnings: [] };
    return doubt(
      comparison?.merge_base_commit?.sha ?? pull.base,
      "The checkout is the pull request's head and not its merge result, so this plan may undo changes that the merge will keep.",
    );
  }
  if (!pull.merge) fail("not-merge-result", `The checkout does not hold this pull request's changes. ${remedy}`);
  if (commit === pull.merge) return { base: pull.base, warnings: [] };
  return doubt(
    pull.base,
    "The checkout is not the pull request's merge result, so the merge may differ from this plan.",
  );
}

/** Looking for removed targets copies the base commit's files, so it is done only where a project file changed. */
export async function baseForRemovals(host: Host, base: string | undefined): Promise<string | undefined> {
  const changed = base ? await host.changedSince(base) : undefined;
  return changed?.some((file) => /(^|\/)fairlead\.ya?ml$/.test(file)) ? base : undefined;
}
