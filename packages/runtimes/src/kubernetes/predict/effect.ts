import type { KubeObject } from "@fairlead/kube";
import { equalJson, type Json, type JsonObject, valueAt } from "@fairlead/model";
import { TEMPLATE } from "../kinds.ts";
import { type Forest, UNBORN, uidOf } from "../trace/tree.ts";

/** One workload as its controller will find it. */
export interface Situation {
  /** Absent if the workload is new. */
  live?: KubeObject;
  /** As it will be, with the live UID or a stand-in. */
  next: KubeObject;
  newTemplate: boolean;
  forest: Forest;
  /** Only for a DaemonSet, and only if they could be read. */
  nodes?: KubeObject[];
}

/** What a controller does, net of what comes and goes on the way. */
export interface Effect {
  created: KubeObject[];
  updated?: KubeObject[];
  /** What these own goes with them. */
  deleted: KubeObject[];
  /** How many of the deleted Pods get a successor. Default: as many as there are new Pods for. */
  replaced?: number;
  /** How many Pods are replaced, or run, at a time. */
  pace?: number;
  /** A line, in place of the counted one. */
  description?: string;
  unpredicted?: string;
}

export const NO_EFFECT: Effect = { created: [], deleted: [] };

let unborn = 0;

export function asUnborn(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, uid: UNBORN + unborn++ } };
}

export function childOf(parent: KubeObject, apiVersion: string, kind: string, name: string): KubeObject {
  const owner = { apiVersion: parent.apiVersion, kind: parent.kind, name: parent.metadata.name, uid: uidOf(parent) };
  const metadata = { name, namespace: parent.metadata.namespace, ownerReferences: [owner] };
  return asUnborn({ apiVersion, kind, metadata });
}

export function newPods(parent: KubeObject, count: number): KubeObject[] {
  const name = `${parent.metadata.name.replace(/-\*$/, "")}-*`;
  return Array.from({ length: Math.max(0, count) }, () => childOf(parent, "v1", "Pod", name));
}

function phaseOf(pod: KubeObject): Json | undefined {
  return valueAt(pod, ["status", "phase"]);
}

export function oldestFirst(objects: KubeObject[]): KubeObject[] {
  const born = ({ metadata }: KubeObject): number => Date.parse(metadata.creationTimestamp ?? "");
  return objects.toSorted((one, other) => born(one) - born(other));
}

/** Oldest first. */
export function activePods(owner: KubeObject, forest: Forest): KubeObject[] {
  const pods = forest.childrenOf(owner, "Pod");
  return oldestFirst(pods.filter((pod) => phaseOf(pod) !== "Succeeded" && phaseOf(pod) !== "Failed"));
}

/** The number of Pods is certain. Which of them go is the controller's choice. */
export function scaled(owner: KubeObject, wanted: number, forest: Forest): Effect {
  const pods = activePods(owner, forest);
  return { created: newPods(owner, wanted - pods.length), deleted: pods.slice(wanted) };
}

export function specOf(object: KubeObject | undefined, ...path: string[]): Json | undefined {
  return valueAt(object, ["spec", ...path]);
}

/** A rendering that the server has not answered may leave the count to an autoscaler. */
export function replicasOf({ next, live }: Situation): number {
  return Number(specOf(next, "replicas") ?? specOf(live, "replicas") ?? 1);
}

/** A count, or a percentage of `total`. */
export function portion(value: Json, total: number, round: (exact: number) => number): number {
  return typeof value === "string" ? round((Number.parseInt(value, 10) * total) / 100) : Number(value);
}

/** Whether a Pod of a StatefulSet or DaemonSet was made from another template than the next one. */
export function outdatedIn({ next, newTemplate, forest }: Situation): (pod: KubeObject) => boolean {
  const revisions = forest.childrenOf(next, "ControllerRevision");
  const matching = revisions.filter((revision) => {
    const { $patch: _patch, ...template } = (valueAt(revision, ["data", ...TEMPLATE]) ?? {}) as JsonObject;
    return equalJson(template, valueAt(next, TEMPLATE));
  });
  if (matching.length === 0) return () => newTemplate;
  // A StatefulSet labels its Pods with the revision's name, a DaemonSet with the hash that ends it.
  return (pod) => {
    const label = pod.metadata.labels?.["controller-revision-hash"];
    return !matching.some(({ metadata: { name } }) => name === label || name.endsWith(`-${label}`));
  };
}
