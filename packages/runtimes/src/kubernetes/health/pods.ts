import type { ApiType, Cluster, KubeObject } from "@fairlead/kube";
import { isObject, type JsonObject, valueAt } from "@fairlead/model";
import { REVISION_ANNOTATION, TEMPLATE_GENERATION_ANNOTATION } from "../labels.ts";
import { listAt } from "../visible.ts";
import { isStale } from "./rules.ts";

const REPLICA_SET_TYPE: ApiType = {
  apiVersion: "apps/v1",
  kind: "ReplicaSet",
  plural: "replicasets",
  namespaced: true,
};

/** How long each state may last before waiting is given up. Registries hiccup, and apps crash until a peer is up. */
const GRACE_MS: Record<string, number> = {
  InvalidImageName: 0,
  ErrImageNeverPull: 0,
  ImagePullBackOff: 5_000,
  ErrImagePull: 10_000,
  CrashLoopBackOff: 15_000,
  CreateContainerConfigError: 15_000,
  CreateContainerError: 15_000,
  RunContainerError: 15_000,
};
const HOPELESS_RESTARTS = 3;

/** What is wrong with a Pod. */
export interface Trouble {
  pod: KubeObject;
  container?: string;
  description: string;
  /** Absent where only the timeout can tell. */
  graceMs?: number;
  /** Which run of the container has logs worth reading. */
  logs?: "current" | "previous";
}

function containerTrouble(pod: KubeObject, status: JsonObject): Trouble | undefined {
  const container = String(status.name);
  const stateOf = (section: string, name: string): JsonObject => (valueAt(status, [section, name]) ?? {}) as JsonObject;
  const [waiting, ended, last] = [
    stateOf("state", "waiting"),
    stateOf("state", "terminated"),
    stateOf("lastState", "terminated"),
  ];
  const exit = ({ reason, exitCode }: JsonObject): string => `${reason ?? "Error"}, exit code ${exitCode}`;
  const say = (...parts: unknown[]): string => `container ${container}: ${parts.filter(Boolean).join(": ")}`;
  if (ended.exitCode) return { pod, container, description: say(exit(ended), ended.message), logs: "current" };
  const graceMs = GRACE_MS[String(waiting.reason)];
  if (graceMs === undefined) return undefined;
  return {
    pod,
    container,
    description: say(waiting.reason, waiting.message, last.exitCode !== undefined && `last run: ${exit(last)}`),
    graceMs: Number(status.restartCount) >= HOPELESS_RESTARTS ? 0 : graceMs,
    ...(waiting.reason === "CrashLoopBackOff" && { logs: "previous" }),
  };
}

export function troubleOf(pod: KubeObject): Trouble | undefined {
  if (pod.metadata.deletionTimestamp) return undefined;
  const statuses = ["initContainerStatuses", "containerStatuses"].flatMap((list) => listAt(pod, ["status", list]));
  const trouble = statuses.map((status) => containerTrouble(pod, status)).find(Boolean);
  if (trouble) return trouble;
  const unmet = listAt(pod, ["status", "conditions"]).find(
    ({ status, reason }) => status === "False" && reason !== "PodCompleted",
  );
  return (
    unmet && { pod, description: [`${unmet.type} is False`, unmet.reason, unmet.message].filter(Boolean).join(": ") }
  );
}

function controllerOf({ metadata }: KubeObject): { name: string; uid?: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** A cheap first sieve, which needs no request. */
export function mayBelongTo(pod: KubeObject, workload: KubeObject): boolean {
  if (workload.kind === "Pod") return pod.metadata.uid === workload.metadata.uid;
  if (workload.kind !== "Deployment") return controllerOf(pod)?.uid === workload.metadata.uid;
  return controllerOf(pod)?.name === `${workload.metadata.name}-${pod.metadata.labels?.["pod-template-hash"]}`;
}

/** A broken Pod of the revision that is being replaced must not fail its own cure. */
export async function isCurrent(
  pod: KubeObject,
  workload: KubeObject,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<boolean> {
  const { labels = {}, namespace } = pod.metadata;
  const { annotations = {} } = workload.metadata;
  if (isStale(workload)) return false;
  switch (workload.kind) {
    case "Deployment": {
      const address = { type: REPLICA_SET_TYPE, namespace, name: controllerOf(pod)?.name };
      const replicaSet = await cluster.get(address, { metadataOnly: true, signal });
      return replicaSet?.metadata.annotations?.[REVISION_ANNOTATION] === annotations[REVISION_ANNOTATION];
    }
    case "StatefulSet":
      return labels["controller-revision-hash"] === valueAt(workload, ["status", "updateRevision"]);
    case "DaemonSet":
      return labels["pod-template-generation"] === annotations[TEMPLATE_GENERATION_ANNOTATION];
    default:
      return true;
  }
}

const REFERRING_FIELDS = {
  Secret: ["secret", "secretRef", "secretKeyRef"],
  ConfigMap: ["configMap", "configMapRef", "configMapKeyRef"],
};

/** The names of the Secrets or ConfigMaps that the containers of a Pod or a workload are given. */
export function configurationUsedBy(pod: KubeObject, kind: keyof typeof REFERRING_FIELDS): string[] {
  const names = new Set<string>();
  const visit = (value: unknown, key: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, key);
    if (!isObject(value)) return;
    if (REFERRING_FIELDS[kind].includes(key)) names.add(String(value.secretName ?? value.name));
    for (const [name, child] of Object.entries(value)) visit(child, name);
  };
  visit(pod.spec, "spec");
  return [...names];
}
