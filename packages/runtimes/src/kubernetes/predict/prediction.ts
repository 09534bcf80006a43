import type { KubeObject } from "@fairlead/kube";
import { groupBy, groupKind, type ObjectChange, type Prediction, phrased } from "@fairlead/model";
import { JOB } from "../kinds.ts";
import { isCustom } from "../trace/children.ts";
import { CLAIM, compareMoments, Forest, referenceOf, uidOf } from "../trace/tree.ts";
import { predictDaemonSet } from "./daemon-set.ts";
import { predictDeployment } from "./deployment.ts";
import { asUnborn, type Effect, NO_EFFECT, type Situation, specOf } from "./effect.ts";
import { predictJob } from "./job.ts";
import { predictStatefulSet } from "./stateful-set.ts";

const MAX_PODS = 10_000;
const MAX_CHANGES = 200;
const PHRASES = { Creation: "willCreate", Update: "willUpdate", Deletion: "willDelete" } as const;

const CONTROLLERS: Record<string, (situation: Situation) => Effect> = {
  "Deployment.apps": predictDeployment,
  "StatefulSet.apps": predictStatefulSet,
  "DaemonSet.apps": predictDaemonSet,
  [JOB]: predictJob,
};

/** One write to a root object. */
export interface Write {
  /** Absent for a creation. */
  live?: KubeObject;
  /** Absent for a deletion. */
  after?: KubeObject;
  /** `live` is deleted, and `after` created. */
  replaces?: boolean;
  newTemplate: boolean;
}

/** The objects that may belong to a root, and why some could not be read. */
export interface Surroundings {
  forest: Forest;
  nodes?: KubeObject[];
  unread?: string;
}

export function isPredicted(object: KubeObject): boolean {
  return groupKind(object) in CONTROLLERS;
}

function effectOf(situation: Situation, unread: string | undefined): Effect {
  const { next } = situation;
  if (isCustom(next)) return { ...NO_EFFECT, unpredicted: "what its controller does" };
  if (unread) return { ...NO_EFFECT, unpredicted: `what happens to its Pods, since ${unread}` };
  if (["replicas", "completions", "parallelism"].some((field) => Number(specOf(next, field)) > MAX_PODS)) {
    return { ...NO_EFFECT, unpredicted: `a workload of more than ${MAX_PODS} Pods` };
  }
  return CONTROLLERS[groupKind(next)]?.(situation) ?? NO_EFFECT;
}

/** The garbage collector takes an object once all its owners are gone. */
function collected(deleted: KubeObject[], family: KubeObject[]): KubeObject[] {
  const gone = new Map(deleted.map((object) => [uidOf(object), object]));
  for (let known = 0; known < gone.size; ) {
    known = gone.size;
    for (const member of family) {
      const owners = member.metadata.ownerReferences ?? [];
      if (owners.length > 0 && owners.every(({ uid }) => gone.has(uid))) gone.set(uidOf(member), member);
    }
  }
  return [...gone.values()];
}

function counted(count: number, kind: string): string {
  return `${count} ${kind === CLAIM ? "claim" : kind}${count === 1 ? "" : "s"}`;
}

function clause(verb: string, objects: KubeObject[]): string | undefined {
  const kinds = [...groupBy(objects, ({ kind }) => kind)].map(([kind, { length }]) => counted(length, kind));
  return kinds.length > 0 ? `${verb} ${kinds.join(", ").replace(/, (?!.*,)/, " and ")}` : undefined;
}

function lineOf(root: KubeObject, effect: Effect, kept: KubeObject[]): string {
  const { created, deleted, pace } = effect;
  const [comers, goers] = [created, deleted].map((objects) => objects.filter(({ kind }) => kind === "Pod")) as [
    KubeObject[],
    KubeObject[],
  ];
  const others = (objects: KubeObject[]): KubeObject[] =>
    objects.filter(({ kind }) => kind !== "Pod" && kind !== "ReplicaSet");
  const paced = (verb: string, count: number): string | undefined => {
    if (count === 0) return undefined;
    const how = pace === undefined || pace >= count ? "all at once" : `${pace} at a time`;
    return `${verb} ${counted(count, "Pod")}${count > 1 ? `, ${how}` : ""}`;
  };
  const runs = groupKind(root) === JOB;
  const replaced = runs ? 0 : (effect.replaced ?? Math.min(comers.length, goers.length));
  return [
    runs ? paced("runs", comers.length) : paced("replaces", replaced),
    clause("creates", [...(runs ? [] : comers.slice(replaced)), ...others(created)]),
    clause("deletes", [...goers.slice(replaced), ...others(deleted)]),
    clause("keeps", kept),
  ]
    .filter(Boolean)
    .join("; ");
}

function listed(objects: Iterable<KubeObject>, changeType: keyof typeof PHRASES): Omit<ObjectChange, "revision">[] {
  const words = phrased(PHRASES[changeType]);
  return [...objects].map((object) => ({ objectReference: referenceOf(object), changeType, ...words }));
}

/** What a write sets off, once the controllers have settled. */
export function predict(
  { live, after, replaces, newTemplate }: Write,
  { forest, nodes, unread }: Surroundings,
): Prediction {
  const root = (after ?? live) as KubeObject;
  const stays = live && after && !replaces;
  const family = (live ? forest.family(live) : forest.childrenOf(root, CLAIM)).filter(
    ({ kind }) => kind !== "ControllerRevision",
  );
  const swept = new Set(live && !stays ? collected([live], family) : []);
  const left = family.filter((member) => !swept.has(member));
  const next = after && (stays ? { ...after, metadata: { ...after.metadata, uid: uidOf(live) } } : asUnborn(after));
  const effect = next
    ? effectOf(
        { live: stays ? live : undefined, next, newTemplate, nodes, forest: stays ? forest : new Forest(left) },
        unread,
      )
    : { ...NO_EFFECT, ...(unread && { unpredicted: `all that goes with it, since ${unread}` }) };

  const gone = new Set([...swept, ...collected(effect.deleted, left)]);
  const created = [...(next && !stays ? [next] : []), ...effect.created];
  const updated = [...(stays ? [live] : []), ...(effect.updated ?? []).filter((object) => !gone.has(object))];
  const remaining = family.filter((member) => !gone.has(member));
  const changes = [
    ...listed(swept, "Deletion"),
    ...listed(updated, "Update"),
    ...listed(created, "Creation"),
    ...listed(
      [...gone].filter((object) => !swept.has(object)),
      "Deletion",
    ),
  ];
  const kept = next ? [] : remaining.filter(({ kind }) => kind === CLAIM);
  const deleted = [...gone].filter((object) => object !== live);
  // A replaced owner's Pods all go before the first new one comes.
  const pace = replaces && groupKind(root) !== JOB ? undefined : effect.pace;
  return {
    description: effect.description ?? lineOf(root, { ...effect, deleted, pace }, kept),
    ...(effect.unpredicted && { unpredicted: effect.unpredicted }),
    ...compareMoments(
      { root: live, members: family },
      { root: next, members: [...remaining, ...created] },
      new Set(updated.map(uidOf)),
    ),
    changes: changes.slice(0, MAX_CHANGES).map((change, index) => ({ ...change, revision: index + 1 })),
    ...(changes.length > MAX_CHANGES && { omitted: changes.length - MAX_CHANGES }),
  };
}
