import type { KubeObject } from "@fairlead/kube";
import {
  equalJson,
  isObject,
  type Json,
  locate,
  overlap,
  type Path,
  startsWith,
  valueAt,
  withValue,
} from "@fairlead/model";
import { type Claim, claimFields, type Renderings, wasDropped } from "./claim.ts";
import { membersOf, reaches } from "./field-set.ts";
import { otherManagers, ourEntry, roleOf } from "./managers.ts";

/** All that decides what is sent for an object that exists, but for the live object itself. */
export interface Intent extends Renderings {
  adopting: boolean;
  /** Take even what a controller holds. */
  force: boolean;
  /** Fields that are taken whoever holds them. */
  take: Path[];
  /** Fields that are left to others whoever holds them. */
  leave: Path[];
  /** Fields that we go on owning with their live values. */
  pin: Path[];
}

export interface HeldField {
  path: Path;
  manager: string;
}

export interface Settlement {
  body: KubeObject;
  claim: Claim;
  /** Controllers' fields that git has not changed. The body leaves them alone. */
  left: HeldField[];
  /** Controllers' fields that git changes. The body would take them. */
  contested: HeldField[];
  /** Controllers' fields that git has dropped, and that stay. */
  lingering: HeldField[];
}

/** Manifests hold an empty value where a controller is meant to fill in the real one. */
export function isPlaceholder(value: Json | undefined): boolean {
  return value === "" || value === null || (typeof value === "object" && Object.keys(value).length === 0);
}

export function controllerFields(live: KubeObject): HeldField[] {
  const ours = ourEntry(live)?.fieldsV1;
  return otherManagers(live)
    .filter((entry) => roleOf(entry) === "controller")
    .flatMap(({ manager, fieldsV1 }) =>
      membersOf(fieldsV1)
        .filter(({ keys, path, leaf }) => {
          // An empty container reads as a leaf too, but holding one gives no right to its content.
          const container = isObject(valueAt(live, path)) && reaches(ours, keys);
          return leaf && typeof path.at(-1) === "string" && !container;
        })
        .map(({ path }) => ({ path, manager })),
    );
}

/** Omitting a field that is ours would remove it, and sending one that is not would make us its owner. */
function leaveAlone(body: KubeObject, path: Path, live: KubeObject, { owned }: Claim): KubeObject {
  const at = locate(live, path);
  const ours =
    at !== undefined &&
    owned.some((member) => {
      const ownedAt = locate(live, member.path);
      return ownedAt !== undefined && (member.leaf ? overlap(ownedAt, at) : startsWith(ownedAt, at));
    });
  return withValue(body, path, ours ? valueAt(live, path) : undefined);
}

/** Decides, field by field, what a forced apply must send so that it takes only what it may. */
export function settle(live: KubeObject, intent: Intent): Settlement {
  const { previous, force, take, leave, pin } = intent;
  const claim = claimFields(live, intent, intent.adopting);
  const pinned = pin.reduce(
    (body, path) => withValue(body, path, valueAt(live, path) ?? valueAt(body, path)),
    intent.desired,
  );
  const settlement: Settlement = { body: pinned, claim, left: [], contested: [], lingering: [] };
  for (const path of leave) settlement.body = leaveAlone(settlement.body, path, live, claim);

  for (const held of controllerFields(live)) {
    const authored = valueAt(settlement.body, held.path);
    if (wasDropped(held.path, intent)) settlement.lingering.push(held);
    const taken = force || take.some((path) => equalJson(path, held.path));
    if (taken || authored === undefined || equalJson(authored, valueAt(live, held.path))) continue;
    const unchanged = previous ? equalJson(authored, valueAt(previous, held.path)) : isPlaceholder(authored);
    settlement[unchanged ? "left" : "contested"].push(held);
    if (unchanged) settlement.body = leaveAlone(settlement.body, held.path, live, claim);
  }
  // With the UID, the apply fails rather than touch, or bring back, an object that was replaced or deleted since.
  settlement.body = withValue(settlement.body, ["metadata", "uid"], live.metadata.uid);
  return settlement;
}
