import type { KubeObject } from "@fairlead/kube";
import {
  digest,
  groupOf,
  type JsonObject,
  memo,
  type ObjectRef,
  type Resource,
  type ResourceRecord,
  type ResourceSelector,
  type Step,
  stringifyJson,
  withoutGenerated,
} from "@fairlead/model";
import { type Hook, hookOf } from "./hook.ts";
import { OWNER_LABEL } from "./labels.ts";

/** A resource of the spec, with what every stage needs to know of it. */
export interface Item {
  id: string;
  resource: Resource;
  object: KubeObject;
  step: Step;
  hash: string;
  hook?: Hook;
}

/** Parts a rendering's hash from what planning adds to it. */
export const HASH_SEPARATOR = "+";

const hashes = new WeakMap<JsonObject, string>();

/** Values that change from render to render are left out, or nothing would ever count as unchanged. */
export function hashOf(resource: Resource): string {
  const { attributes, hashKey } = resource;
  const hash = memo(hashes, attributes, () => digest(stringifyJson(withoutGenerated(resource))));
  return hashKey ? digest(hashKey + hash) : hash;
}

export function itemOf(resource: Resource, step: Step): Item {
  const object = resource.attributes as KubeObject;
  return { id: resource.id, resource, object, step, hash: hashOf(resource), hook: hookOf(resource) };
}

export function recordOf({ id, step, hook }: Item, known: Partial<ResourceRecord> = {}): ResourceRecord {
  return { id, type: "Kubernetes", step: step.name, ...(hook && { hook: true }), ...known };
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

export function ownedBy(owner: string, object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, [OWNER_LABEL]: owner } } };
}

export function ownerLabelOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[OWNER_LABEL];
}

export function selects(selector: ResourceSelector, { apiVersion, kind, metadata }: KubeObject): boolean {
  const actual: ResourceSelector = {
    group: groupOf(apiVersion),
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
  };
  return (["group", "kind", "namespace", "name"] as const).every(
    (field) => selector[field] === undefined || selector[field] === actual[field],
  );
}
