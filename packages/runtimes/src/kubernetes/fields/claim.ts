import { FIELD_MANAGER, type KubeObject, type ManagedFieldsEntry } from "@fairlead/kube";
import { type JsonObject, type Path, valueAt } from "@fairlead/model";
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

/**
 * Adoption takes all that the earlier deployer applied. After that only fields that git has dropped are taken
 * from people and their tools, so that what they added survives.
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
    if (role === "controller" || entry.subresource === "status" || entry.apiVersion !== apiVersion) {
      others.push(entry);
      continue;
    }
    const whole = role === "stray" || (role === "deployer" && adopting);
    const kept: Member[] = [];
    for (const member of membersOf(entry.fieldsV1)) {
      (whole || wasDropped(member.path, renderings) ? claimed : kept).push(member);
    }
    if (kept.length > 0) others.push({ ...entry, fieldsV1: fieldsOf(kept) });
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
