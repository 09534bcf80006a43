import { isObject, type Json, type JsonObject, valueAt } from "@fairlead/model";

/** An object that another one names. */
export interface Mention {
  kind: Json | undefined;
  name: Json | undefined;
  namespace?: Json;
}

/** Fields that hold a name, or an object with one. */
const KIND_OF_FIELD = new Map(
  Object.entries({
    Secret: "secret secretRef secretKeyRef secretName imagePullSecrets",
    ConfigMap: "configMap configMapRef configMapKeyRef",
    PersistentVolumeClaim: "claimName",
    PersistentVolume: "volumeName",
    ServiceAccount: "serviceAccountName",
    StorageClass: "storageClassName",
    PriorityClass: "priorityClassName",
    IngressClass: "ingressClassName",
    Service: "service backendRefs",
    Gateway: "parentRefs",
  }).flatMap(([kind, fields]) => fields.split(" ").map((field) => [field, kind] as const)),
);
/** Fields whose objects say their own kind. */
const TYPED_FIELD = /Refs?$|^subjects$/;
const SERVICE_HOST = /^([^.]+)(?:\.([^.]+)(?:\.svc(?:\..*)?)?)?$/;
/** Users' own keys, and schemas, name nothing. */
const FREE_FORM = new Set(["metadata", "data", "binaryData", "selector", "matchLabels", "openAPIV3Schema"]);

export function mentionsIn(value: Json | undefined, field = ""): Mention[] {
  if (Array.isArray(value)) return value.flatMap((item) => mentionsIn(item, field));
  const kind = KIND_OF_FIELD.get(field);
  if (!isObject(value)) return kind ? [{ kind, name: value }] : [];
  if (field === "env" && String(value.name).endsWith("HOST") && typeof value.value === "string") {
    const [, name, namespace] = SERVICE_HOST.exec(value.value) ?? [];
    return [{ kind: "Service", name, namespace }];
  }
  const inner = Object.entries(value).flatMap(([key, child]) => (FREE_FORM.has(key) ? [] : mentionsIn(child, key)));
  if (!kind && !TYPED_FIELD.test(field)) return inner;
  return [{ kind: value.kind ?? kind, name: value.name, namespace: value.namespace }, ...inner];
}

/** Undefined for an object that runs no containers. */
export function podLabelsOf(object: JsonObject): JsonObject | undefined {
  const templates = [[], ["spec", "template"], ["spec", "jobTemplate", "spec", "template"]];
  const template = templates.find((path) => valueAt(object, [...path, "spec", "containers"]));
  return template && ((valueAt(object, [...template, "metadata", "labels"]) ?? {}) as JsonObject);
}

/** The labels of the Pods that an object serves or guards. */
export function selectorOf(object: JsonObject): [string, Json | undefined][] {
  const within = object.kind === "Service" ? [] : object.kind === "PodDisruptionBudget" ? ["matchLabels"] : undefined;
  const selector = within && valueAt(object, ["spec", "selector", ...within]);
  return isObject(selector) ? Object.entries(selector) : [];
}
