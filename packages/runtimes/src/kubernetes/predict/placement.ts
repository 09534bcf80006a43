import type { KubeObject } from "@fairlead/kube";
import { type Json, type JsonObject, valueAt } from "@fairlead/model";
import { listAt } from "../visible.ts";

const REQUIRED_AFFINITY = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
const DECIDING = [["nodeName"], ["nodeSelector"], ["tolerations"], ["hostNetwork"], REQUIRED_AFFINITY];

function tolerationOf(effect: string): (condition: string) => JsonObject {
  return (condition) => ({ key: `node.kubernetes.io/${condition}`, operator: "Exists", effect });
}

/** The controller adds these to every Pod of a DaemonSet. */
const DAEMON_TOLERATIONS = [
  ...["not-ready", "unreachable"].map(tolerationOf("NoExecute")),
  ...["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].map(tolerationOf("NoSchedule")),
];
const HOST_NETWORK_TOLERATION = tolerationOf("NoSchedule")("network-unavailable");

/** The parts of a DaemonSet's Pod template that choose its nodes. */
export function placementOf(daemonSet: KubeObject | undefined): Json {
  return DECIDING.map((path) => valueAt(daemonSet, ["spec", "template", "spec", ...path]) ?? null);
}

function meets(actual: Record<string, string>, { key, operator, values }: JsonObject): boolean {
  const value = actual[String(key)];
  const listed = [values].flat();
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "Gt") return Number(value) > Number(listed[0]);
  if (operator === "Lt") return Number(value) < Number(listed[0]);
  return operator === "Exists" || operator === (listed.includes(value) ? "In" : "NotIn");
}

/** An empty term matches no node. */
function matchesTerm({ metadata: { name, labels = {} } }: KubeObject, term: JsonObject): boolean {
  const verdicts = [
    ...listAt(term, ["matchExpressions"]).map((requirement) => meets(labels, requirement)),
    ...listAt(term, ["matchFields"]).map((requirement) => meets({ "metadata.name": name }, requirement)),
  ];
  return verdicts.length > 0 && verdicts.every(Boolean);
}

function selects(pod: JsonObject, node: KubeObject): boolean {
  const { name, labels = {} } = node.metadata;
  const terms = listAt(pod, [...REQUIRED_AFFINITY, "nodeSelectorTerms"]);
  return (
    (!pod.nodeName || pod.nodeName === name) &&
    Object.entries(pod.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (terms.length === 0 || terms.some((term) => matchesTerm(node, term)))
  );
}

function tolerates({ key, operator, value = "", effect }: JsonObject, taint: JsonObject): boolean {
  return (
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === "Exists" || value === (taint.value ?? ""))
  );
}

/** By name: the nodes on which a DaemonSet starts a Pod, and those on which it leaves one that is there. */
export function nodesFor(daemonSet: KubeObject, nodes: KubeObject[]): { starts: Set<string>; keeps: Set<string> } {
  const pod = (valueAt(daemonSet, ["spec", "template", "spec"]) ?? {}) as JsonObject;
  const tolerations = [
    ...listAt(pod, ["tolerations"]),
    ...DAEMON_TOLERATIONS,
    ...(pod.hostNetwork ? [HOST_NETWORK_TOLERATION] : []),
  ];
  const selected = nodes.filter((node) => selects(pod, node));
  const despite = (...effects: unknown[]): Set<string> => {
    const bars = (taint: JsonObject): boolean =>
      effects.includes(taint.effect) && !tolerations.some((toleration) => tolerates(toleration, taint));
    const open = selected.filter((node) => !listAt(node, ["spec", "taints"]).some(bars));
    return new Set(open.map(({ metadata }) => metadata.name));
  };
  return { starts: despite("NoSchedule", "NoExecute"), keeps: despite("NoExecute") };
}

/** Until a DaemonSet's Pod is scheduled, only its affinity names its node. */
export function nodeOf(pod: KubeObject): string {
  const pinned = ["spec", ...REQUIRED_AFFINITY, "nodeSelectorTerms", 0, "matchFields", 0, "values", 0];
  return String(valueAt(pod, ["spec", "nodeName"]) ?? valueAt(pod, pinned));
}
