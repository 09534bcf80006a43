import type { KubeObject } from "@fairlead/kube";
import { equalJson, type PlannedChange, valueAt } from "@fairlead/model";
import { TEMPLATE } from "../kinds.ts";
import type { Survey } from "../plan/survey.ts";
import { CLAIMS, childTypesOf, isCustom } from "../trace/children.ts";
import { claimStems } from "../trace/tree.ts";
import { isPredicted, predict, type Write } from "./prediction.ts";
import { readSurroundings, typesToPredict } from "./surroundings.ts";

export function changesTemplate({ before, after }: Pick<PlannedChange, "before" | "after">): boolean {
  return !equalJson(valueAt(before, TEMPLATE), valueAt(after, TEMPLATE));
}

/** Undefined for a change that sets nothing off, as far as is known. */
function writeOf(change: PlannedChange, found: KubeObject | undefined): Write | undefined {
  const live = change.action === "create" ? undefined : found;
  const after = change.after as KubeObject | undefined;
  const root = live ?? after;
  if (!root) return undefined;
  const hasTree = live !== undefined && childTypesOf(live).length > 0 && (!after || isCustom(live));
  if (!hasTree && !isPredicted(root)) return undefined;
  // Controllers act on the spec alone.
  if (change.action === "update" && !isCustom(root) && equalJson(change.before?.spec, after?.spec)) return undefined;
  return { live, after, replaces: change.action === "replace", newTemplate: changesTemplate(change) };
}

/** Gives each change to a workload or custom resource its `prediction`. */
export async function predictChanges(
  planned: { change?: PlannedChange; live?: KubeObject }[],
  { cluster, input }: Survey,
): Promise<void> {
  const writes = planned.flatMap(({ change, live }) => {
    const write = change && writeOf(change, live);
    return write ? [{ change, write }] : [];
  });
  const existing = new Set(writes.map(({ write }) => write.live));
  const roots = writes.flatMap(({ write }) => write.live ?? write.after ?? []);
  const surroundingsOf = await readSurroundings(cluster, roots, input.signal, (root) =>
    // A new StatefulSet takes up the claims that an earlier one of its name left.
    existing.has(root) ? typesToPredict(root) : claimStems(root).length > 0 ? [CLAIMS] : [],
  );
  for (const { change, write } of writes) change.prediction = predict(write, surroundingsOf(write.live ?? write.after));
}
