import type { KubeObject } from "@fairlead/kube";
import { groupKind, type JsonObject, type ResourceHealth, valueAt } from "@fairlead/model";
import { ourEntry } from "../fields/managers.ts";
import { API_SERVICE, CRD, CUSTOM_TIER, JOB, tierOf } from "../kinds.ts";
import { listAt } from "../visible.ts";

export type Health = Omit<ResourceHealth, "id">;

export const READY: Health = { state: "ready" };
export const progressing = (message: string): Health => ({ state: "progressing", message });
export const failed = (message: string): Health => ({ state: "failed", message });

function conditionOf(object: KubeObject, type: string): JsonObject | undefined {
  return listAt(object, ["status", "conditions"]).find((condition) => condition.type === type);
}

function isTrue(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

function explain(object: KubeObject, type: string): string {
  const { status = "not reported yet", reason, message } = conditionOf(object, type) ?? {};
  return [`${type} is ${status}`, reason, message].filter(Boolean).join(": ");
}

function count(object: KubeObject, section: "spec" | "status", field: string, otherwise = 0): number {
  return Number(valueAt(object, [section, field]) ?? otherwise);
}

/** The first shortfall, as "1 of 3 Pods are updated". */
function counted(wanted: number, counts: Record<string, number>): Health {
  const [state, have] = Object.entries(counts).find(([, have]) => have < wanted) ?? [];
  return state ? progressing(`${have} of ${wanted} Pods are ${state}`) : READY;
}

function deployment(object: KubeObject): Health {
  if (valueAt(object, ["spec", "paused"]) === true) return READY;
  const updated = count(object, "status", "updatedReplicas");
  const old = count(object, "status", "replicas") - updated;
  const wanted = count(object, "spec", "replicas", 1);
  // While old Pods remain, the available ones may be theirs.
  const rollout = old > 0 && updated >= wanted ? progressing(`${old} old Pods remain`) : undefined;
  const health = rollout ?? counted(wanted, { updated, available: count(object, "status", "availableReplicas") });
  if (health.state === "ready") return health;
  const { reason, lastUpdateTime } = conditionOf(object, "Progressing") ?? {};
  // A deadline that passed before our write was the previous rollout's.
  const overdue = reason === "ProgressDeadlineExceeded" && String(lastUpdateTime) > (ourEntry(object)?.time ?? "");
  if (overdue) return failed(explain(object, "Progressing"));
  return isTrue(object, "ReplicaFailure") ? progressing(explain(object, "ReplicaFailure")) : health;
}

function updatesOnDelete(object: KubeObject): boolean {
  return valueAt(object, ["spec", "updateStrategy", "type"]) === "OnDelete";
}

function statefulSet(object: KubeObject): Health {
  const wanted = count(object, "spec", "replicas", 1);
  const heldBack = Number(valueAt(object, ["spec", "updateStrategy", "rollingUpdate", "partition"]) ?? 0);
  const updated = updatesOnDelete(object) ? wanted : count(object, "status", "updatedReplicas") + heldBack;
  if (count(object, "status", "replicas") > wanted) return progressing("surplus Pods remain");
  return counted(wanted, { updated, available: count(object, "status", "availableReplicas") });
}

function daemonSet(object: KubeObject): Health {
  const wanted = count(object, "status", "desiredNumberScheduled");
  const updated = updatesOnDelete(object) ? wanted : count(object, "status", "updatedNumberScheduled");
  return counted(wanted, { updated, available: count(object, "status", "numberAvailable") });
}

function replicaSet(object: KubeObject): Health {
  return counted(count(object, "spec", "replicas", 1), { available: count(object, "status", "availableReplicas") });
}

function job(object: KubeObject): Health {
  const failure = ["Failed", "FailureTarget"].find((type) => isTrue(object, type));
  if (failure) return failed(explain(object, failure));
  const done = isTrue(object, "Complete") || valueAt(object, ["spec", "suspend"]) === true;
  return done ? READY : progressing("it has not completed");
}

/** A Pod that is run as a hook must end. Any other need only be ready. */
export function pod(object: KubeObject, mustEnd = false): Health {
  const phase = String(valueAt(object, ["status", "phase"]) ?? "Pending");
  if (phase === "Failed") return failed("the Pod failed");
  return phase === "Succeeded" || (!mustEnd && isTrue(object, "Ready")) ? READY : progressing(`the Pod is ${phase}`);
}

function when(type: string): (object: KubeObject) => Health {
  return (object) => (isTrue(object, type) ? READY : progressing(explain(object, type)));
}

/** Their controllers always report, so a status with no `observedGeneration` is no status yet. */
const WORKLOADS: Record<string, (object: KubeObject) => Health> = {
  "Deployment.apps": deployment,
  "StatefulSet.apps": statefulSet,
  "DaemonSet.apps": daemonSet,
  "ReplicaSet.apps": replicaSet,
  ReplicationController: replicaSet,
};

const RULES: Record<string, (object: KubeObject) => Health> = {
  ...WORKLOADS,
  [JOB]: job,
  Pod: (object) => pod(object),
  [CRD]: (object) =>
    conditionOf(object, "NamesAccepted")?.status === "False"
      ? failed(explain(object, "NamesAccepted"))
      : when("Established")(object),
  [API_SERVICE]: when("Available"),
  // Many claims bind only once a Pod uses them, so it is that Pod's workload that waits.
  PersistentVolumeClaim: (object) =>
    valueAt(object, ["status", "phase"]) === "Lost" ? failed("its volume is lost") : READY,
};

function byConditions(object: KubeObject, expectsReady: boolean): Health {
  if (isTrue(object, "Stalled")) return failed(explain(object, "Stalled"));
  if (isTrue(object, "Reconciling")) return progressing(explain(object, "Reconciling"));
  const type = ["Ready", "Available", "Programmed"].find((name) => conditionOf(object, name));
  return type || expectsReady ? when(type ?? "Ready")(object) : READY;
}

export function runsPods(object: KubeObject): boolean {
  return [JOB, "Pod", ...Object.keys(WORKLOADS)].includes(groupKind(object));
}

/** Whether the status still describes an earlier revision of the object. */
export function isStale(object: KubeObject): boolean {
  const verdicts = ["Ready", "Available", "Programmed", "Stalled"].map((type) => conditionOf(object, type));
  const observed = [
    valueAt(object, ["status", "observedGeneration"]),
    ...verdicts.map((condition) => condition?.observedGeneration),
  ]
    .map(Number)
    .filter(Number.isInteger);
  return observed.some((generation) => generation < (object.metadata.generation ?? 0));
}

export const NOT_OBSERVED = progressing("its controller has not seen this revision yet");

export function hasRule(object: KubeObject): boolean {
  return groupKind(object) in RULES || tierOf(object) === CUSTOM_TIER;
}

/** `expectsReady`: a custom resource of this kind gets a Ready condition sooner or later. */
export function builtInHealth(object: KubeObject, expectsReady = false): Health {
  const kind = groupKind(object);
  const unreported = kind in WORKLOADS && valueAt(object, ["status", "observedGeneration"]) === undefined;
  if (unreported || isStale(object)) return NOT_OBSERVED;
  return RULES[kind]?.(object) ?? (hasRule(object) ? byConditions(object, expectsReady) : READY);
}
