import type { KubeObject } from "@fairlead/kube";
import { groupKind, isObject, type Json, type JsonObject, type Path, valueAt, withValue } from "@fairlead/model";
import { JOB } from "./kinds.ts";
import {
  CANARY_REQUEST_ANNOTATION,
  CANARY_STATE_ANNOTATION,
  HOOK_RUN_ANNOTATION,
  LAST_APPLIED_ANNOTATION,
  OWNER_LABEL,
  REVISION_ANNOTATION,
  TEMPLATE_GENERATION_ANNOTATION,
} from "./labels.ts";

const BOOKKEEPING_ANNOTATIONS = [
  LAST_APPLIED_ANNOTATION,
  REVISION_ANNOTATION,
  TEMPLATE_GENERATION_ANNOTATION,
  HOOK_RUN_ANNOTATION,
  CANARY_STATE_ANNOTATION,
  CANARY_REQUEST_ANNOTATION,
  // kapp keeps a copy of the whole object here, a Secret's values too.
  "kapp.k14s.io/original",
];
const JOB_UID_LABELS = ["controller-uid", "batch.kubernetes.io/controller-uid"];

export function listAt(object: Json | undefined, path: Path): JsonObject[] {
  const items = valueAt(object, path);
  return Array.isArray(items) ? items.filter(isObject) : [];
}

function tokenVolumePaths(pod: JsonObject): Path[] {
  const name = listAt(pod, ["spec", "volumes"]).find((volume) => /^kube-api-access-/.test(String(volume.name)))?.name;
  if (name === undefined) return [];
  const mounts = ["containers", "initContainers"].flatMap((list) =>
    listAt(pod, ["spec", list]).map((_, index): Path => ["spec", list, index, "volumeMounts", { key: { name } }]),
  );
  return [["spec", "volumes", { key: { name } }], ...mounts];
}

/** Values that the server picks afresh on every write, so that a dry-run's would be wrong. */
const ALLOCATED: Record<string, (object: JsonObject) => Path[]> = {
  Service: (service) => [
    ["spec", "clusterIP"],
    ["spec", "clusterIPs"],
    ["spec", "healthCheckNodePort"],
    ...listAt(service, ["spec", "ports"]).map(
      ({ port, protocol = "TCP" }): Path => ["spec", "ports", { key: { port, protocol } }, "nodePort"],
    ),
  ],
  [JOB]: () => [
    ["spec", "selector"],
    ...JOB_UID_LABELS.flatMap((label): Path[] => [
      ["metadata", "labels", label],
      ["spec", "template", "metadata", "labels", label],
    ]),
  ],
  Pod: tokenVolumePaths,
};

function without(map: Record<string, string> | undefined, names: string[]): Record<string, string> | undefined {
  const kept = Object.entries(map ?? {}).filter(([name]) => !names.includes(name));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function visibleAnnotations({ metadata }: KubeObject): Record<string, string> | undefined {
  return without(metadata.annotations, BOOKKEEPING_ANNOTATIONS);
}

/** The object as a diff shows it: no status, no bookkeeping, and no allocated value that `authored` leaves out. */
export function visible(object: KubeObject, authored?: JsonObject, showOwner = false): JsonObject {
  const { apiVersion, kind, metadata, status: _status, ...content } = object;
  const { name, namespace, finalizers, ownerReferences } = metadata;
  const labels = without(metadata.labels, showOwner ? [] : [OWNER_LABEL]);
  const annotations = visibleAnnotations(object);
  const shown = Object.entries({ name, namespace, labels, annotations, finalizers, ownerReferences });
  const whole: JsonObject = {
    apiVersion,
    kind,
    metadata: Object.fromEntries(shown.filter(([, value]) => value !== undefined)),
    ...content,
  };
  return (ALLOCATED[groupKind(object)]?.(whole) ?? [])
    .filter((path) => !valueAt(authored, path))
    .reduce((rest, path) => withValue(rest, path, undefined), whole);
}
