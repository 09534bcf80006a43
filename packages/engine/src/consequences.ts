import {
  type Change,
  equalJson,
  groupBy,
  groupKind,
  type JsonObject,
  parseId,
  unhashedId,
  valueAt,
} from "@fairlead/model";
import { grantsOf } from "./grants.ts";

type Named = Pick<Change, "id" | "action" | "context">;

const WORKLOADS = new Set(["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Rollout.argoproj.io"]);

function restarts({ id, action }: Named, before: JsonObject | undefined, after: JsonObject | undefined): boolean {
  if (!before || !after || !WORKLOADS.has(groupKind(parseId(id)))) return false;
  if (action === "replace") return true;
  const spec = (...path: string[]): unknown => valueAt(after, ["spec", ...path]);
  const idle = spec("replicas") === 0 || spec("paused") === true || spec("updateStrategy", "type") === "OnDelete";
  return !idle && !equalJson(valueAt(before, ["spec", "template"]), valueAt(after, ["spec", "template"]));
}

/** What a change means beyond its diff. Give it the masked objects. */
export function consequencesOf(
  change: Named,
  before: JsonObject | undefined,
  after: JsonObject | undefined,
): Pick<Change, "restarts" | "grants"> {
  const grants = grantsOf(before, after);
  return { ...(restarts(change, before, after) && { restarts: true }), ...(grants.length > 0 && { grants }) };
}

/** For each new hash-suffixed ConfigMap or Secret, the one deletion of its name under another hash. */
export function predecessorsOf<Item extends Named>(changes: Item[]): Map<Item, Item> {
  const pairs = new Map<Item, Item>();
  for (const [stem, group] of groupBy(changes, ({ id, context }) => unhashedId(id)?.concat(` ${context}`))) {
    const [created, deleted] = ["create", "delete"].map((wanted) => group.find(({ action }) => action === wanted));
    if (stem && group.length === 2 && created && deleted) pairs.set(created, deleted);
  }
  return pairs;
}
