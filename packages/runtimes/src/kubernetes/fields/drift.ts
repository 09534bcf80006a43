import type { KubeObject } from "@fairlead/kube";
import {
  differences,
  equalJson,
  formatPath,
  type JsonObject,
  locate,
  overlap,
  type Path,
  type PlannedChange,
  startsWith,
  valueAt,
} from "@fairlead/model";
import type { Renderings } from "./claim.ts";
import { membersOf } from "./field-set.ts";
import { otherManagers, roleOf } from "./managers.ts";
import type { HeldField } from "./ownership.ts";

function holderOf(live: KubeObject, path: Path): string | undefined {
  const at = locate(live, path);
  const newestFirst = otherManagers(live).toSorted((one, other) => (other.time ?? "").localeCompare(one.time ?? ""));
  return newestFirst.find(({ fieldsV1 }) =>
    membersOf(fieldsV1).some((member) => {
      const held = locate(live, member.path);
      return at && held && (member.leaf ? overlap(held, at) : startsWith(held, at));
    }),
  )?.manager;
}

/** Which of an update's fields moved in the cluster since the last release, and by whom. */
export function driftedFields(
  live: KubeObject,
  { before, after }: { before: JsonObject; after: JsonObject },
  { desired, previous }: Renderings,
): PlannedChange["driftedFields"] {
  const drifted = differences(before, after).flatMap(({ path, before: actual }) => {
    const [was, is] = [valueAt(previous, path), valueAt(desired, path)];
    const manager = holderOf(live, path);
    // A default that the server adds along with an authored change is in neither rendering, and is no drift.
    const moved = manager ? !equalJson(actual, was) : was !== undefined && equalJson(was, is);
    return moved ? [[formatPath(path), manager ? { manager } : {}] as const] : [];
  });
  return Object.fromEntries(drifted);
}

/** These made the object, so their fields, mostly defaults, were there before it was adopted. */
const CREATORS = ["kubectl-create", "before-first-apply", "helm"];

/** Fields that people added. Applies leave them, so only `drift` mentions them. */
export function addedByHand(live: KubeObject, desired: KubeObject): HeldField[] {
  return otherManagers(live)
    .filter((entry) => roleOf(entry) !== "controller" && !CREATORS.includes(entry.manager))
    .flatMap(({ manager, fieldsV1 }) =>
      membersOf(fieldsV1)
        .filter(({ path, leaf }) => leaf && valueAt(desired, path) === undefined)
        .map(({ path }) => ({ path, manager })),
    );
}
