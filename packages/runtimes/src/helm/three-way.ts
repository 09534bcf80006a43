import { equalJson, isObject, type Json, type JsonObject } from "@fairlead/model";

/** The lists of built-in kinds that a strategic patch merges, by the end of their path. Others are replaced whole. */
const MERGE_KEYS: [RegExp, string][] = [
  [/\.(?:(?:c|initC|ephemeralC)ontainers|env|volumes|resourceClaims|schedulingGates)$/, "name"],
  [/spec\.imagePullSecrets$|^ServiceAccount\.secrets$|\.(?:webhooks|matchConditions|variables)$/, "name"],
  [/ontainers\.ports$/, "containerPort"],
  [/^Service\.spec\.ports$/, "port"],
  [/\.volumeMounts$/, "mountPath"],
  [/\.volumeDevices$/, "devicePath"],
  [/\.hostAliases$/, "ip"],
  [/\.topologySpreadConstraints$/, "topologyKey"],
  [/^\w+\.metadata\.ownerReferences$/, "uid"],
];
/** Unions, where naming one member clears the others. */
const RETAINS_KEYS = /^Deployment\.spec\.strategy$|spec\.(?:volumes|resourceClaims)$/;
/** Sent whole, and replaced whole. */
const REPLACED = /^PodDisruptionBudget\.spec\.selector$/;

function listPatch(before: Json[], after: Json[], key: string, path: string): Json[] {
  const [old, wanted] = [before.filter(isObject), after.filter(isObject)];
  const twins = (items: JsonObject[], item: JsonObject): JsonObject[] =>
    items.filter((other) => equalJson(other[key], item[key]));
  const gone = new Set(old.filter((item) => twins(wanted, item).length === 0).map((item) => item[key] ?? null));
  return [
    ...wanted.map((item) => objectPatch(twins(old, item), item, path)),
    ...Array.from(gone, (value) => ({ $patch: "delete", [key]: value })),
  ];
}

/** Without a `path`, the patch is a plain JSON merge patch. */
function objectPatch(before: Json[], after: JsonObject, path: string | undefined): JsonObject {
  if (path && REPLACED.test(path)) return after;
  const old = before.filter(isObject);
  const patch: JsonObject = {};
  for (const name of old.flatMap(Object.keys)) if (!Object.hasOwn(after, name)) patch[name] = null;
  for (const [name, value] of Object.entries(after)) {
    const [was, inner] = [old.map((one) => one[name] ?? null), path && `${path}.${name}`];
    const key = inner && MERGE_KEYS.find(([pattern]) => pattern.test(inner))?.[1];
    if (key && Array.isArray(value)) {
      patch[name] = listPatch(was.filter(Array.isArray).flat(), value, key, inner);
      const order = value.filter(isObject).map((item) => ({ [key]: item[key] ?? null }));
      if (order.length > 0) patch[`$setElementOrder/${name}`] = order;
    } else patch[name] = isObject(value) ? objectPatch(was, value, inner) : (value as Json);
  }
  const retained = Object.keys(after).filter((name) => after[name] !== null);
  if (path && RETAINS_KEYS.test(path) && retained.length > 0) patch.$retainKeys = retained;
  return patch;
}

/** A patch with the effect of Helm's client-side one: it sets all of `after`, and removes what only any of `before` had. */
export function threeWayPatch(before: JsonObject[], after: JsonObject, type: "strategic" | "merge"): JsonObject {
  return objectPatch(before, after, type === "strategic" ? String(after.kind) : undefined);
}
