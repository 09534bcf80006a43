import { type Cluster, isConflict, type KubeObject } from "@fairlead/kube";
import { type ApplyContext, FairleadError, groupBy, type PlannedChange, problem } from "@fairlead/model";
import { ownerLabelOf } from "../item.ts";
import { CUSTOM_TIER, FOUNDATION_TIER, tierOf } from "../kinds.ts";
import type { Removal } from "../plan/removals.ts";
import { problemsAbout } from "../refusal.ts";
import { deleteExactly, goneBy, untilGone } from "./patience.ts";

/** Built-in finalizers need nothing that is pruned later, so a slow one does not hold the release up. */
const BUILT_IN_WAIT_MS = 15_000;
const RANKS_PER_STEP = 100;

/**
 * The object as it was when it was deleted. Hooks and rollouts have taken time, so it may have changed hands since the
 * plan. It is read again only if the server says that it changed at all.
 */
async function deleteIfOurs(
  { address, live }: Removal,
  cluster: Cluster,
  context: ApplyContext,
): Promise<KubeObject | "gone" | "handed over"> {
  const { fence, signal } = context;
  const { uid, resourceVersion } = live.metadata;
  try {
    return (await cluster.delete(address, { uid, resourceVersion, fence, signal })) ? live : "gone";
  } catch (error) {
    if (!isConflict(error)) throw error;
  }
  const now = await cluster.get(address, { metadataOnly: true, signal });
  if (!now || now.metadata.uid !== uid) return "gone";
  if (ownerLabelOf(now) !== ownerLabelOf(live)) return "handed over";
  await deleteExactly(cluster, address, live, context);
  return now;
}

async function remove(removal: Removal, cluster: Cluster, context: ApplyContext): Promise<void> {
  const { address, live, record, change } = removal;
  const { signal, deadline } = context;
  const deleted = await deleteIfOurs(removal, cluster, context);
  if (deleted !== "handed over") context.done(change as PlannedChange);
  const lingers =
    typeof deleted === "object" && (Boolean(deleted.metadata.finalizers?.length) || tierOf(live) === FOUNDATION_TIER);
  if (lingers && deadline) {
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
