import type { Masker, PlannedChange, Runtime, Spec } from "@fairlead/model";
import { SecretPlaces } from "./secret-places.ts";

/** The changes from one rendering to another, with their secrets marked. No server is asked. */
export function compareRenderings(runtime: Runtime, base: Spec, spec: Spec, masker: Masker): PlannedChange[] {
  const changes = runtime.compare(base, spec);
  const [old, now] = [base, spec].map((side) => new SecretPlaces(side, new Map(), undefined, masker));
  for (const change of changes) {
    now?.mark(change);
    change.wasSensitive = [...(change.wasSensitive ?? []), ...(old?.pathsIn(change) ?? [])];
  }
  return changes;
}
