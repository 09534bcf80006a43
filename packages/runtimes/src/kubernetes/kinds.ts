import type { KubeObject } from "@fairlead/kube";
import { groupKind, groupOf, HOLDS_DATA_ANNOTATION, type JsonObject, type Path, valueAt } from "@fairlead/model";
import { sharedAnnotation } from "./labels.ts";

export const NAMESPACE = "Namespace";
export const CRD = "CustomResourceDefinition.apiextensions.k8s.io";
export const API_SERVICE = "APIService.apiregistration.k8s.io";
export const JOB = "Job.batch";
export const WEBHOOK_CONFIGURATIONS = [
  "MutatingWebhookConfiguration.admissionregistration.k8s.io",
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
];

/** Of a workload. */
export const TEMPLATE = ["spec", "template"];
export const REPLICAS = ["spec", "replicas"];

const BUILT_IN_GROUPS = /^(|apps|batch|policy|autoscaling|(?!gateway\.|snapshot\.)[a-z.]+\.k8s\.io)$/;

/** A step writes these groups in turn, each group at once. Pruning goes through them backwards. */
const TIERS: string[][] = [
  [NAMESPACE, CRD],
  [
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "LimitRange",
    "ResourceQuota",
    "Service",
    "PersistentVolume",
    "Role.rbac.authorization.k8s.io",
    "ClusterRole.rbac.authorization.k8s.io",
    "NetworkPolicy.networking.k8s.io",
    "IngressClass.networking.k8s.io",
    "PodDisruptionBudget.policy",
    "PriorityClass.scheduling.k8s.io",
    "RuntimeClass.node.k8s.io",
    "StorageClass.storage.k8s.io",
  ],
  ["PersistentVolumeClaim", "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io"],
  [], // every other built-in kind
  [API_SERVICE],
  [], // custom resources
  // These intercept requests, and would refuse the rest while their Pods start.
  [
    ...WEBHOOK_CONFIGURATIONS,
    "ValidatingAdmissionPolicy.admissionregistration.k8s.io",
    "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
  ],
];
const TIER_OF = new Map(TIERS.flatMap((kinds, tier) => kinds.map((kind) => [kind, tier] as const)));
export const FOUNDATION_TIER = 0;
const BUILT_IN_TIER = 3;
export const CUSTOM_TIER = 5;

export function tierOf(type: { apiVersion: string; kind: string }): number {
  return TIER_OF.get(groupKind(type)) ?? (BUILT_IN_GROUPS.test(groupOf(type.apiVersion)) ? BUILT_IN_TIER : CUSTOM_TIER);
}

const DATA_LOST: Record<string, string> = {
  [NAMESPACE]: "everything in the namespace",
  [CRD]: "every object of this kind in the cluster",
  PersistentVolume: "the volume's data",
  PersistentVolumeClaim: "the claim's data",
  "VolumeSnapshot.snapshot.storage.k8s.io": "the snapshot's data",
  "VolumeSnapshotContent.snapshot.storage.k8s.io": "the snapshot's data",
};

/** What is lost with the object, if deleting it destroys data. */
export function dataLostWith(object: KubeObject): string | undefined {
  const claimsGo = valueAt(object, ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]) === "Delete";
  return claimsGo
    ? "its claims and their data"
    : (DATA_LOST[groupKind(object)] ?? object.metadata.annotations?.[HOLDS_DATA_ANNOTATION]);
}

/** What is lost by an update, where it scales down a StatefulSet that deletes the claims of the Pods that go. */
export function dataLostByScaling(live: KubeObject, after: JsonObject | undefined): string | undefined {
  const claimsGo = valueAt(after, ["spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"]) === "Delete";
  const [from, to] = [live, after].map((object) => Number(valueAt(object, ["spec", "replicas"]))) as [number, number];
  return claimsGo && to < from ? "the claims of the Pods that go, and their data" : undefined;
}

export function removesItself(object: KubeObject): boolean {
  return groupKind(object) === JOB && valueAt(object, ["spec", "ttlSecondsAfterFinished"]) !== undefined;
}

/** An object that comes from another tool still bears that tool's way of saying so. */
const OTHER_KEEP_MARKS = Object.entries({
  "argocd.argoproj.io/sync-options": /\b(?:Prune|Delete)=false\b/,
  "kustomize.toolkit.fluxcd.io/prune": /^disabled$/i,
  "kluctl.io/skip-delete": /^true$/i,
});

export function hasKeepPolicy({ metadata: { annotations, labels } }: KubeObject): boolean {
  const policy = sharedAnnotation(annotations, "resource-policy");
  if (policy !== undefined) return policy === "keep";
  return OTHER_KEEP_MARKS.some(([name, keeps]) => keeps.test(annotations?.[name] ?? labels?.[name] ?? ""));
}

/** The kind that a CRD defines, at its first version. */
export function definedType(definition: KubeObject): { apiVersion: string; kind: string } {
  const spec = (...path: Path): string => String(valueAt(definition, ["spec", ...path]));
  return { apiVersion: `${spec("group")}/${spec("versions", 0, "name")}`, kind: spec("names", "kind") };
}
