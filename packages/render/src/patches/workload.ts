import { formatPath, type IndexPath, isObject, type JsonObject, valueAt, withValue } from "@fairlead/model";
import type { Patcher } from "../modules/module.ts";
import { containersOf } from "../resources/containers.ts";

/** Where an object's Pods are described: the object itself for a Pod, and deeper for a CronJob or a custom kind. */
function podTemplatesOf(object: JsonObject): IndexPath[] {
  const templates = containersOf(object)
    .filter(([, path]) => path.at(-2) === "containers" && path.at(-3) === "spec")
    .map(([, path]) => path.slice(0, -3))
    // A custom kind with spec.containers keeps its Pods' metadata somewhere of its own.
    .filter((path) => path.length > 0 || object.kind === "Pod");
  return [...new Map(templates.map((path) => [formatPath(path), path])).values()];
}

export function isWorkload(object: JsonObject): boolean {
  return containersOf(object).length > 0;
}

export function hasPodTemplate(object: JsonObject): boolean {
  return podTemplatesOf(object).length > 0;
}

export function envOf(container: JsonObject): JsonObject[] {
  return Array.isArray(container.env) ? container.env.filter(isObject) : [];
}

/** New variables go first, so that the container's own can use them as `$(NAME)`. */
function patchEnv(env: JsonObject[], patches: NonNullable<Patcher["environments"]>): JsonObject[] {
  const byName = new Map(patches.map((patch) => [patch.name, patch as JsonObject & typeof patch]));
  const added = [...byName.values()].filter(({ name }) => !env.some((own) => own.name === name));
  return [...added, ...env.map((own) => byName.get(String(own.name)) ?? own)].filter(({ remove }) => !remove);
}

function withEntries(object: JsonObject, path: IndexPath, entries: Record<string, string> = {}): JsonObject {
  if (Object.keys(entries).length === 0) return object;
  return withValue(object, path, { ...(valueAt(object, path) as JsonObject), ...entries });
}

export function patchWorkload(workload: JsonObject, patcher: Patcher): JsonObject {
  const { environments = [], labels, annotations, podLabels, podAnnotations } = patcher;
  let object = workload;
  for (const [container, path] of environments.length > 0 ? containersOf(workload) : []) {
    const env = patchEnv(envOf(container), environments);
    object = withValue(object, [...path, "env"], env.length > 0 ? env : undefined);
  }
  object = withEntries(object, ["metadata", "labels"], labels);
  object = withEntries(object, ["metadata", "annotations"], annotations);
  for (const template of podTemplatesOf(workload)) {
    object = withEntries(object, [...template, "metadata", "labels"], podLabels);
    object = withEntries(object, [...template, "metadata", "annotations"], podAnnotations);
  }
  return object;
}
