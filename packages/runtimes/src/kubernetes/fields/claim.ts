import { FIELD_MANAGER, type KubeObject, type ManagedFieldsEntry } from "@fairlead/kube";
import { equalJson, type JsonObject, type Path, valueAt } from "@fairlead/model";
import { fieldsOf, type Member, membersOf, reaches } from "./field-set.ts";
import { ourEntry, roleOf } from "./managers.ts";

/** Fields that must become ours before an apply, so that the apply can remove them. */
export interface Claim {
  /** The object's managed fields once they are. Absent when there is nothing to claim. */
  managedFields?: ManagedFieldsEntry[];
  /** Every field that is ours by then. */
  owned: Member[];
  /** The others' fields by then. */
  others: ManagedFieldsEntry[];
}

export interface Renderings {
  desired: KubeObject;
  /** What was applied last. */
  previous?: JsonObject;
}

export function wasDropped(path: Path, { desired, previous }: Renderings): boolean {
  return valueAt(desired, path) === undefined && valueAt(previous, path) !== undefined;
}

/** The keys of the outermost list item around the field that git has dropped. None if there is no such item. */
function droppedItemAround({ keys, path }: Member, renderings: Renderings): string[] {
  const end = keys.findIndex((key, index) => key.startsWith("k:") && wasDropped(path.slice(0, index + 1), renderings));
  return keys.slice(0, end + 1);
}

/**
 * Adoption takes all that the earlier deployer applied. After that only fields that git has dropped are taken
 * from people and their tools, so that what they added survives. A dropped list item goes whole, since what others
 * hold of it could not stand alone, unless a controller holds the item itself.
 */
export function claimFields(live: KubeObject, renderings: Renderings, adopting: boolean): Claim {
  const { apiVersion } = renderings.desired;
  const ours = ourEntry(live);
  const claimed: Member[] = [];
  const others: ManagedFieldsEntry[] = [];
  for (const entry of live.metadata.managedFields ?? []) {
    const role = roleOf(entry);
    if (entry === ours) continue;
    // Paths are comparable only within one API version.
    if (entry.subresource === "status" || entry.apiVersion !== apiVersion) {
      others.push(entry);
      continue;
    }
    const whole = role === "stray" || (role === "deployer" && adopting);
    const kept: Member[] = [];
    const members = membersOf(entry.fieldsV1);
    const goes = (member: Member): boolean => {
      const item = droppedItemAround(member, renderings);
      if (role !== "controller") return item.length > 0 || wasDropped(member.path, renderings);
      return item.length > 0 && !members.some(({ keys }) => equalJson(keys, item));
    };
    for (const member of members) (whole || goes(member) ? claimed : kept).push(member);
    if (kept.length > 0) others.push(kept.length === members.length ? entry : { ...entry, fieldsV1: fieldsOf(kept) });
  }
  const owned = [...membersOf(ours?.fieldsV1), ...claimed];
  if (claimed.length === 0) return { owned, others };
  const entry: ManagedFieldsEntry = { manager: FIELD_MANAGER, operation: "Apply", apiVersion, fieldsType: "FieldsV1" };
  return { owned, others, managedFields: [{ ...entry, ...ours, fieldsV1: fieldsOf(owned) }, ...others] };
}

/** What an apply of `body` removes once the claim is made: the largest parts that nobody else has a field in. */
export function obsoletePaths({ owned, others }: Claim, body: KubeObject): Path[] {
  const paths = new Map<string, Path>();
  for (const { keys, path } of owned) {
    if (valueAt(body, path) !== undefined) continue;
    const unwanted = (length: number): boolean =>
      valueAt(body, path.slice(0, length)) === undefined &&
      !others.some(({ fieldsV1 }) => reaches(fieldsV1, keys.slice(0, length)));
    const length = keys.findIndex((_, index) => unwanted(index + 1)) + 1;
    if (length > 0) paths.set(keys.slice(0, length).join("\n"), path.slice(0, length));
  }
  return [...paths.values()];
}
