import { type ApplyContext, groupKind } from "@fairlead/model";
import { deleteExactly, untilGone } from "../kubernetes/apply/patience.ts";
import { runsToEnd } from "../kubernetes/hook.ts";
import type { Item } from "../kubernetes/item.ts";
import { CRD, dataLostWith } from "../kubernetes/kinds.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { isHelmHook } from "./marks.ts";
import { type Found, readLive } from "./observe.ts";
import type { ReleasePlan } from "./plan-step.ts";

/** The hooks that Helm is to run. */
export function hooksOf({ hookRuns }: ReleasePlan): Item[] {
  return [...new Set(hookRuns.flatMap(({ hooks }) => hooks.map(({ item }) => item)))];
}

function asks({ hook }: Item, policy: string): boolean {
  return hook?.deleteWhen.includes(policy) === true;
}

/** Helm deletes a hook before it runs it only by default or under `before-hook-creation`, and else trips over it. */
function isInTheWay(item: Item): boolean {
  if (asks(item, "before-hook-creation") || groupKind(item.object) === CRD) return false;
  return asks(item, "hook-succeeded") || (asks(item, "hook-failed") && runsToEnd(item.object));
}

/** Deletes what a killed or failed run left of the hooks and Helm would not. Returns the hooks as they were found. */
export async function clearHooks(hooks: Item[], survey: Survey, context: ApplyContext): Promise<Found> {
  const found = await readLive(hooks, survey, context.signal);
  const left = [...found].filter(([item, { live }]) => isInTheWay(item) && isHelmHook(live));
  await Promise.all(
    left.map(async ([, { address, live }]) => {
      await deleteExactly(survey.cluster, address, live, context);
      await untilGone(survey.cluster, address, live, context);
    }),
  );
  return found;
}

/** What Helm would have deleted, had it seen the hook fail. `earlier` were there before it ran. */
export async function cleanUpAfter(
  failed: Item,
  earlier: Found,
  hooks: Item[],
  survey: Survey,
  context: ApplyContext,
): Promise<void> {
  const due = hooks.filter((item) => asks(item, item === failed ? "hook-failed" : "hook-succeeded"));
  for (const [item, { address, live }] of await readLive(due, survey, context.signal)) {
    const isNew = live.metadata.uid !== earlier.get(item)?.live.metadata.uid;
    if (isNew && !dataLostWith(live)) await deleteExactly(survey.cluster, address, live, context);
  }
}
