import type { KubeObject } from "@fairlead/kube";
import {
  type Cycle,
  groupBy,
  groupKind,
  memo,
  type ObjectReference,
  type ObjectSummary,
  type ObjectTreeNode,
  valueAt,
} from "@fairlead/model";
import { listAt } from "../visible.ts";

export const CLAIM = "PersistentVolumeClaim";
/** Starts the stand-in UID of an object that does not exist yet. */
export const UNBORN = "unborn:";
const MAX_SECONDARIES = 100;

export function uidOf({ metadata }: KubeObject): string {
  return metadata.uid ?? "";
}

export function referenceOf({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject): ObjectReference {
  return { apiVersion, kind, ...(namespace && { namespace }), name, ...(uid && !uid.startsWith(UNBORN) && { uid }) };
}

/** A StatefulSet's claims are named by one of these and an ordinal. */
export function claimStems(statefulSet: KubeObject): string[] {
  return listAt(statefulSet, ["spec", "volumeClaimTemplates"]).map(
    (template) => `${valueAt(template, ["metadata", "name"])}-${statefulSet.metadata.name}-`,
  );
}

function byName(one: KubeObject, other: KubeObject): number {
  const [first, second] = [`${one.kind}/${one.metadata.name}`, `${other.kind}/${other.metadata.name}`];
  return Number(first > second) - Number(first < second);
}

/** Who owns what, among some objects. A StatefulSet's claims count as its own, though it seldom owns them. */
export class Forest {
  readonly #owned = new Map<string, KubeObject[]>();
  readonly #claims = new Map<string, KubeObject[]>();

  constructor(objects: Iterable<KubeObject>) {
    for (const object of objects) {
      const { ownerReferences = [], namespace, name } = object.metadata;
      for (const { uid } of ownerReferences) memo(this.#owned, uid, () => []).push(object);
      if (object.kind === CLAIM) memo(this.#claims, `${namespace}/${name.replace(/\d+$/, "")}`, () => []).push(object);
    }
  }

  childrenOf(parent: KubeObject, kind?: string): KubeObject[] {
    const stems = parent.kind === "StatefulSet" ? claimStems(parent) : [];
    const claims = stems.flatMap((stem) => this.#claims.get(`${parent.metadata.namespace}/${stem}`) ?? []);
    const children = new Set([...(this.#owned.get(uidOf(parent)) ?? []), ...claims]);
    return [...children].filter((child) => !kind || child.kind === kind).sort(byName);
  }

  /** The roots and all below them, each once. */
  family(...roots: KubeObject[]): KubeObject[] {
    const members = new Set(roots);
    for (const member of members) for (const child of this.childrenOf(member)) members.add(child);
    return [...members];
  }

  treeOf(root: KubeObject, placed = new Set([uidOf(root)])): ObjectTreeNode {
    const children = this.childrenOf(root).filter((child) => !placed.has(uidOf(child)));
    for (const child of children) placed.add(uidOf(child));
    const secondaries = children.slice(0, MAX_SECONDARIES).map((child) => this.treeOf(child, placed));
    const omitted = children.length - secondaries.length;
    return { primary: referenceOf(root), ...(children.length > 0 && { secondaries }), ...(omitted > 0 && { omitted }) };
  }
}

/** A root and its family at one moment. The root is absent before its creation and after its deletion. */
export interface Moment {
  root?: KubeObject;
  members: KubeObject[];
}

function treeOf({ root, members }: Moment): ObjectTreeNode | null {
  if (!root) return null;
  return members.length > 1 ? new Forest(members).treeOf(root) : { primary: referenceOf(root) };
}

/** Both trees, and how they differ by kind. `updated` holds UIDs. */
export function compareMoments(before: Moment, after: Moment, updated: Set<string>): Omit<Cycle, "changes"> {
  const [old, now] = [new Set(before.members.map(uidOf)), new Set(after.members.map(uidOf))];
  const everyone = [...after.members, ...before.members.filter((member) => !now.has(uidOf(member)))];
  const objectSummaries = [...groupBy(everyone, groupKind).values()].map((objects): ObjectSummary => {
    const { apiVersion, kind } = objects[0] as KubeObject;
    const uids = objects.map(uidOf);
    const counts = Object.entries({
      added: uids.filter((uid) => !old.has(uid)).length,
      updated: uids.filter((uid) => old.has(uid) && now.has(uid) && updated.has(uid)).length,
      deleted: uids.filter((uid) => !now.has(uid)).length,
    }).filter(([, count]) => count > 0);
    return {
      objectType: { apiVersion, kind },
      total: uids.filter((uid) => now.has(uid)).length,
      ...(counts.length > 0 && { changeSummary: Object.fromEntries(counts) }),
    };
  });
  objectSummaries.sort((one, other) => (one.objectType.kind < other.objectType.kind ? -1 : 1));
  return { initialObjectTree: treeOf(before), objectTree: treeOf(after), summary: { objectSummaries } };
}
