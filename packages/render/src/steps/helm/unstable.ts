import type { Json } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { childrenOf, type Path, valueAt } from "../../values.ts";

function differences(first: Json | undefined, second: Json | undefined, path: Path): Path[] {
  if (first === second) return [];
  const [ours, theirs] = [childrenOf(first), childrenOf(second)];
  const haveSameKeys = ours.length === theirs.length && ours.every(([key]) => valueAt(second, [key]) !== undefined);
  if (typeof first !== "object" || typeof second !== "object" || !haveSameKeys) return [path];
  return ours.flatMap(([key, child]) => differences(child, valueAt(second, [key]), [...path, key]));
}

export function keyOf({ object }: Manifest): string {
  return [object.kind, valueAt(object, ["metadata", "namespace"]), valueAt(object, ["metadata", "name"])].join(" ");
}

/** Notes on each manifest where a second render of the same input differed. */
export function markUnstable(first: Manifest[], second: Manifest[]): Manifest[] {
  const twins = new Map(second.map((manifest) => [keyOf(manifest), manifest]));
  return first.map((manifest) => {
    const twin = twins.get(keyOf(manifest));
    const unstable = twin ? differences(manifest.object, twin.object, []) : [["metadata", "name"]];
    return unstable.length > 0 ? { ...manifest, unstable } : manifest;
  });
}
