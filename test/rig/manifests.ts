import type { Untyped } from "./api.ts";

/** Objects are merged key by key, anything else is replaced, and `undefined` removes a key. */
export function merged(base: Untyped, patch: Untyped): Untyped {
  const isPlain = (value: unknown): boolean => typeof value === "object" && value !== null && !Array.isArray(value);
  if (!isPlain(base) || !isPlain(patch)) return patch;
  const entries = Object.keys({ ...base, ...patch }).map((key) => [
    key,
    key in patch ? merged(base[key], patch[key]) : base[key],
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Every builder's last argument is merged into what it builds. */
export function manifest(apiVersion: string, kind: string, name: string, patch: object = {}): Untyped {
  return merged({ apiVersion, kind, metadata: { name } }, patch);
}

export function annotated(object: object, annotations: Record<string, string>): Untyped {
  return merged(object, { metadata: { annotations } });
}

export function configMap(name: string, data: object = { key: "value" }, patch: object = {}): Untyped {
  return manifest("v1", "ConfigMap", name, { data, ...patch });
}

export function secret(name: string, stringData: object, patch: object = {}): Untyped {
  return manifest("v1", "Secret", name, { stringData, ...patch });
}

export function service(name: string, patch: object = {}): Untyped {
  const spec = { selector: { app: name }, ports: [{ name: "http", port: 80 }] };
  return merged(manifest("v1", "Service", name, { spec }), patch);
}

export function claim(name: string, patch: object = {}): Untyped {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  return merged(manifest("v1", "PersistentVolumeClaim", name, { spec }), patch);
}

/** The one container, `main`: its image, or fields of it. */
export type Container = string | object;

function podTemplate(name: string, container: Container, spec: object = {}): object {
  const fields = typeof container === "string" ? { image: container } : container;
  const containers = [{ name: "main", image: "registry.example/app:1", ...fields }];
  return { metadata: { labels: { app: name } }, spec: { containers, ...spec } };
}

function workload(kind: string): (name: string, container?: Container, patch?: object) => Untyped {
  return (name, container = {}, patch = {}) => {
    const spec = { selector: { matchLabels: { app: name } }, template: podTemplate(name, container) };
    return merged(manifest("apps/v1", kind, name, { spec }), patch);
  };
}

export const deployment = workload("Deployment");
export const statefulSet = workload("StatefulSet");
export const daemonSet = workload("DaemonSet");

/** It is tried once. */
export function job(name: string, container: Container = {}, patch: object = {}): Untyped {
  const spec = { backoffLimit: 0, template: podTemplate(name, container, { restartPolicy: "Never" }) };
  return merged(manifest("batch/v1", "Job", name, { spec }), patch);
}

/** For the Deployment of the same name. */
export function autoscaler(name: string, patch: object = {}): Untyped {
  const spec = { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, minReplicas: 1, maxReplicas: 20 };
  return merged(manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, { spec }), patch);
}

/** A namespaced kind at `group/v1`, with a status subresource. Without `properties` its spec takes anything. */
export function crd(group: string, kind: string, properties?: object): Untyped {
  const plural = `${kind.toLowerCase()}s`;
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const spec = properties ? { type: "object", properties } : open;
  const schema = { openAPIV3Schema: { type: "object", properties: { spec, status: open } } };
  const versions = [{ name: "v1", served: true, storage: true, subresources: { status: {} }, schema }];
  return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", `${plural}.${group}`, {
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  });
}

/** The files of a chart in `folder`, whose one template holds these objects or this text. */
export function chart(folder: string, template: object[] | string, values: object = {}): Record<string, Untyped> {
  return {
    [`${folder}/Chart.yaml`]: { apiVersion: "v2", name: folder.split("/").at(-1), version: "1.0.0" },
    [`${folder}/values.yaml`]: values,
    [`${folder}/templates/all.yaml`]: template,
  };
}
