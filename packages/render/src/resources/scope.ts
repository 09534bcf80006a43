import { type Capabilities, groupKind, groupOf, valueAt } from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import { allOrProblems } from "../problems.ts";

/** The built-in cluster-scoped kinds, by API group. */
const CLUSTER_SCOPED: Record<string, string> = {
  "": "ComponentStatus Namespace Node PersistentVolume",
  "admissionregistration.k8s.io":
    "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
  "apiextensions.k8s.io": "CustomResourceDefinition",
  "apiregistration.k8s.io": "APIService",
  "authentication.k8s.io": "SelfSubjectReview TokenReview",
  "authorization.k8s.io": "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
  "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "internal.apiserver.k8s.io": "StorageVersion",
  "networking.k8s.io": "IPAddress IngressClass ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  policy: "PodSecurityPolicy",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
  "resource.k8s.io": "DeviceClass DeviceTaintRule ResourceSlice",
  "scheduling.k8s.io": "PriorityClass",
  "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
  "storagemigration.k8s.io": "StorageVersionMigration",
};

type Type = { apiVersion: string; kind: string };

/** Asks the spec's own CRDs, then the cluster, then the table. A kind that none of them knows counts as namespaced. */
export async function findScopes(manifests: Manifest[], cluster?: Capabilities): Promise<(type: Type) => boolean> {
  const namespaced = new Map<string, boolean>();
  const types = new Map<string, Type>();
  for (const { object } of manifests) {
    types.set(groupKind(object), object);
    if (groupKind(object) !== "CustomResourceDefinition.apiextensions.k8s.io") continue;
    const defined = `${valueAt(object, ["spec", "names", "kind"])}.${valueAt(object, ["spec", "group"])}`;
    namespaced.set(defined, valueAt(object, ["spec", "scope"]) !== "Cluster");
  }
  const questions = [...types].map(async ([key, { apiVersion, kind }]) => {
    if (namespaced.has(key)) return;
    const listed = String(CLUSTER_SCOPED[groupOf(apiVersion)]).split(" ").includes(kind);
    namespaced.set(key, (await cluster?.isNamespaced(apiVersion, kind)) ?? !listed);
  });
  await allOrProblems(questions);
  return (type) => namespaced.get(groupKind(type)) ?? true;
}
