import { type ApiType, hasStatus, type KubeObject, POD_TYPE } from "@fairlead/kube";
import { FairleadError, groupBy, groupKind, isObject, memo, valueAt } from "@fairlead/model";
import { CUSTOM_TIER, JOB, tierOf } from "../kinds.ts";
import { listAt } from "../visible.ts";
import { CLAIM } from "./tree.ts";

// Every cluster serves these, so they need no discovery.
function builtIn(apiVersion: string, kind: string): ApiType {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

const REPLICA_SETS = builtIn("apps/v1", "ReplicaSet");
const JOBS = builtIn("batch/v1", "Job");
export const CLAIMS = builtIn("v1", CLAIM);
export const REVISIONS = builtIn("apps/v1", "ControllerRevision");
export const EVENTS = builtIn("v1", "Event");

const CHILD_TYPES: Record<string, ApiType[]> = {
  "Deployment.apps": [REPLICA_SETS, POD_TYPE],
  "StatefulSet.apps": [POD_TYPE, CLAIMS],
  "DaemonSet.apps": [POD_TYPE],
  "ReplicaSet.apps": [POD_TYPE],
  "CronJob.batch": [JOBS, POD_TYPE],
  [JOB]: [POD_TYPE],
};

/** Nothing says what a custom resource owns. These are the usual kinds, less Secrets, which are left unread. */
const USUAL_TYPES = [
  ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) => builtIn("apps/v1", kind)),
  ...["Service", "ConfigMap"].map((kind) => builtIn("v1", kind)),
  REPLICA_SETS,
  JOBS,
  POD_TYPE,
  CLAIMS,
];

/** Keeps a merged selector well within what proxies allow of a URL. */
const SELECTORS_A_REQUEST = 40;

export function isCustom(object: KubeObject): boolean {
  return tierOf(object) === CUSTOM_TIER;
}

export function childTypesOf(root: KubeObject): ApiType[] {
  if (!root.metadata.namespace) return [];
  return isCustom(root) ? USUAL_TYPES : (CHILD_TYPES[groupKind(root)] ?? []);
}

/** For each label that all of the root's children carry, the values that it may have. */
function requiredLabels(root: KubeObject): Map<string, unknown[]> {
  if (isCustom(root)) return new Map();
  if (groupKind(root) === JOB && valueAt(root, ["spec", "manualSelector"]) !== true) {
    const named = valueAt(root, ["spec", "template", "metadata", "labels", "job-name"]);
    return new Map([["job-name", [named ?? root.metadata.name]]]);
  }
  const labels = valueAt(root, ["spec", "selector", "matchLabels"]);
  if (isObject(labels)) return new Map(Object.entries(labels).map(([key, value]) => [key, [value]]));
  // A StatefulSet's claims get only its matchLabels.
  const expressions = root.kind === "StatefulSet" ? [] : listAt(root, ["spec", "selector", "matchExpressions"]);
  return new Map(
    expressions.filter(({ operator }) => operator === "In").map(({ key, values }) => [String(key), [values].flat()]),
  );
}

/** One list or watch, and the roots whose children it holds. */
export interface Source {
  type: ApiType;
  namespace?: string;
  labelSelector?: string;
  roots: KubeObject[];
}

/** As few requests as hold all the roots' children: selectors with the same keys are merged. */
export function sourcesOf(roots: KubeObject[], typesOf: (root: KubeObject) => ApiType[] = childTypesOf): Source[] {
  const wanted = roots.flatMap((root) => typesOf(root).map((type) => ({ root, type, labels: requiredLabels(root) })));
  const collections = groupBy(wanted, ({ root, type }) => `${groupKind(type)} ${root.metadata.namespace}`);
  return [...collections.values()].flatMap((wants): Source[] => {
    const { root, type } = wants[0] as (typeof wants)[number];
    const address = { type, namespace: root.metadata.namespace };
    if (wants.some(({ labels }) => labels.size === 0)) return [{ ...address, roots: wants.map(({ root }) => root) }];
    return [...groupBy(wants, ({ labels }) => [...labels.keys()].sort().join()).values()].flatMap((alike) =>
      Array.from({ length: Math.ceil(alike.length / SELECTORS_A_REQUEST) }, (_, index) => {
        const batch = alike.slice(index * SELECTORS_A_REQUEST, (index + 1) * SELECTORS_A_REQUEST);
        const merged = new Map<string, unknown[]>();
        for (const { labels } of batch) for (const [key, values] of labels) memo(merged, key, () => []).push(...values);
        const labelSelector = [...merged].map(([key, values]) => `${key} in (${[...new Set(values)]})`).join();
        return { ...address, labelSelector, roots: batch.map(({ root }) => root) };
      }),
    );
  });
}

export function whyUnread({ kind }: ApiType, error: unknown): string {
  if (hasStatus(error, 403)) return `this identity may not read ${kind} objects`;
  return `${kind} objects could not be read${error instanceof FairleadError ? "" : " in time"}`;
}
