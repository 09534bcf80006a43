import { differingLeaves } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { valueAt } from "../../values.ts";

export function keyOf({ object }: Manifest): string {
  return [object.kind, valueAt(object, ["metadata", "namespace"]), valueAt(object, ["metadata", "name"])].join(" ");
}

/** Notes on each manifest where a second render of the same input differed. */
export function markUnstable(first: Manifest[], second: Manifest[]): Manifest[] {
  const twins = new Map(second.map((manifest) => [keyOf(manifest), manifest]));
  return first.map((manifest) => {
    const twin = twins.get(keyOf(manifest));
    const unstable = twin ? differingLeaves(manifest.object, twin.object) : [["metadata", "name"]];
    return unstable.length > 0 ? { ...manifest, unstable } : manifest;
  });
}
