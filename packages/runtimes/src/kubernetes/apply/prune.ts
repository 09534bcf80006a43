import type { Cluster } from "@fairlead/kube";
import { type ApplyContext, FairleadError, groupBy, type PlannedChange, problem } from "@fairlead/model";
import { ownerLabelOf } from "../item.ts";
import { CUSTOM_TIER, FOUNDATION_TIER, tierOf } from "../kinds.ts";
import type { Removal } from "../plan/removals.ts";
import { problemsAbout } from "../refusal.ts";
import { deleteExactly, goneBy, untilGone } from "./patience.ts";

/** Built-in finalizers need nothing that is pruned later, so a slow one does not hold the release up. */
const BUILT_IN_WAIT_MS = 15_000;
const RANKS_PER_STEP = 100;

async function remove(
  { address, live, record, change }: Removal,
  cluster: Cluster,
  context: ApplyContext,
): Promise<void> {
  const { signal, deadline } = context;
  // Hooks and rollouts have taken time. The object may have changed hands since the plan.
  const now = await cluster.get(address, { metadataOnly: true, signal });
  const ours = now && now.metadata.uid === live.metadata.uid && ownerLabelOf(now) === ownerLabelOf(live);
  if (ours) await deleteExactly(cluster, address, live, context);
  if (ours || !now || now.metadata.uid !== live.metadata.uid) context.done(change as PlannedChange);
  const lingers = Boolean(now?.metadata.finalizers?.length) || tierOf(live) === FOUNDATION_TIER;
  if (ours && lingers && deadline) {
    if (tierOf(live) === CUSTOM_TIER) await untilGone(cluster, address, live, context);
    else if (
      !(await goneBy(Math.min(deadline, performance.now() + BUILT_IN_WAIT_MS), cluster, address, live, signal))
    ) {
      context.warn(
        problem("still-deleting", `${record.id} is marked for deletion, and the cluster is still removing it.`, record),
      );
    }
  }
  context.forget(record.id);
}

/** Later steps go before earlier ones, and within a step later tiers first. Namespaces and CRDs go last of all. */
export async function removeInOrder(
  removals: Removal[],
  depthOf: (step: string) => number,
  cluster: Cluster,
  context: ApplyContext,
): Promise<void> {
  const rankOf = ({ live, record }: Removal): number => {
    const tier = tierOf(live);
    return tier === FOUNDATION_TIER ? 0 : depthOf(record.step) * RANKS_PER_STEP + tier;
  };
  for (const [rank, group] of [...groupBy(removals, rankOf)].sort(([one], [other]) => other - one)) {
    await context.turn?.(Math.floor(rank / RANKS_PER_STEP));
    const outcomes = await Promise.allSettled(group.map((removal) => remove(removal, cluster, context)));
    context.signal.throwIfAborted();
    const problems = outcomes.flatMap((outcome, index) =>
      outcome.status === "rejected" ? problemsAbout(outcome.reason, (group[index] as Removal).record) : [],
    );
    if (problems.length > 0) throw new FairleadError(problems);
  }
}
