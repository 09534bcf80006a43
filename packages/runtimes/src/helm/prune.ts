import { type ApplyContext, identityOf } from "@fairlead/model";
import { removeInOrder } from "../kubernetes/apply/prune.ts";
import { FOUNDATION_TIER, tierOf } from "../kubernetes/kinds.ts";
import type { Removal } from "../kubernetes/plan/removals.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { clearHooks } from "./hooks.ts";
import type { LeavingRelease } from "./leaving.ts";
import { type Helm, timeoutFlag } from "./program.ts";
import { withUndoHooks } from "./undo-hooks.ts";

export interface Pruning {
  /** Only those that the guards let through. */
  removals: Removal[];
  leaving: LeavingRelease[];
  survey: Survey;
  helm: Helm;
}

/** Helm is needed only for its delete hooks. Without any, each object is deleted by its UID like all others. */
async function uninstall(
  leaving: LeavingRelease,
  removals: Removal[],
  { helm, survey }: Pruning,
  context: ApplyContext,
): Promise<void> {
  const { storage, hooks, options, change, record } = leaving;
  const history = await storage.history(context.signal);
  const { latest } = history;
  if (latest && storage.isOurs(history)) {
    if (latest.stored.metadata.uid !== leaving.history.latest?.stored.metadata.uid) storage.failAsChanged();
    const going = new Set(removals.map((removal) => identityOf(removal.record.id)));
    const args = ["uninstall", timeoutFlag(options?.timeout, context), "--", storage.location.name];
    const undoing = { hooks: hooks.map(({ item }) => item), storage, survey, timeout: options?.timeout };
    const run = (): Promise<void> => withUndoHooks(undoing, context, (own) => helm.write(args, storage.location, own));
    await clearHooks(undoing.hooks, survey, context);
    if (hooks.length > 0) await storage.withTrimmed(latest, (identity) => going.has(identity), context, run);
    else await storage.erase(history, context);
  }
  for (const done of [...hooks.map((hook) => hook.change), ...(change ? [change] : [])]) context.done(done);
  context.forget(record.id);
}

/** Later steps go first. Namespaces and CRDs go last of all, since hooks and Helm's records need them. */
export async function prune(pruning: Pruning, given: ApplyContext): Promise<void> {
  const { removals, leaving, survey } = pruning;
  const { cluster, input } = survey;
  const context = { ...given, deadline: input.spec.options?.noWait ? undefined : given.deadline };
  const depthOf = (step: string): number => input.ledger.steps[step]?.depth ?? 0;
  const isLast = ({ live }: Removal): boolean => tierOf(live) === FOUNDATION_TIER;
  const depths = new Set([...removals, ...leaving].map(({ record }) => depthOf(record.step)));
  for (const depth of [...depths].sort((one, other) => other - one)) {
    await context.turn?.(depth);
    const now = removals.filter((removal) => depthOf(removal.record.step) === depth && !isLast(removal));
    for (const release of leaving)
      if (depthOf(release.record.step) === depth) await uninstall(release, now, pruning, context);
    await removeInOrder(now, depthOf, cluster, context);
  }
  await removeInOrder(removals.filter(isLast), depthOf, cluster, context);
}
