import { differingLeaves, type GeneratedLines, generatedLinesOf, type IndexPath, valueAt } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";

export function keyOf({ object }: Manifest): string {
  return [object.kind, valueAt(object, ["metadata", "namespace"]), valueAt(object, ["metadata", "name"])].join(" ");
}

/** Adds `paths` to the values that count as generated, each with the lines in which it differs from `twin`'s. */
export function withUnstable(manifest: Manifest, twin: Manifest | undefined, paths: IndexPath[]): Manifest {
  if (paths.length === 0) return manifest;
  const texts = paths.flatMap((path): [string, GeneratedLines][] => {
    const [field, ...rest] = path;
    const inSecret = manifest.object.kind === "Secret";
    const [one, other] = [manifest, twin].map((side) => valueAt(side?.object, path));
    const lines = generatedLinesOf(one, other, inSecret && field === "data");
    if (!lines) return [];
    // By the time that it is read, stringData has been folded into data.
    return inSecret && field === "stringData"
      ? [[["data", ...rest].join(), { ...lines, base64: true }]]
      : [[path.join(), lines]];
  });
  const unstable = new Map([...(manifest.unstable ?? []), ...paths].map((path) => [path.join(), path]));
  const generatedLines = { ...manifest.generatedLines, ...Object.fromEntries(texts) };
  return { ...manifest, unstable: [...unstable.values()], ...(texts.length > 0 && { generatedLines }) };
}

/** Notes on each manifest where a second render of the same input differed. */
export function markUnstable(first: Manifest[], second: Manifest[]): Manifest[] {
  const twins = new Map(second.map((manifest) => [keyOf(manifest), manifest]));
  return first.map((manifest) => {
    const twin = twins.get(keyOf(manifest));
    return withUnstable(manifest, twin, twin ? differingLeaves(manifest.object, twin.object) : [["metadata", "name"]]);
  });
}
