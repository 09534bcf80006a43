import type { IndexPath, Json, JsonObject } from "@fairlead/model";

const CONTAINER_LISTS = new Set(["containers", "initContainers", "ephemeralContainers"]);

/** Every container of an object of any kind, wherever its Pod templates lie. */
export function containersOf(object: JsonObject): [JsonObject, IndexPath][] {
  const found: [JsonObject, IndexPath][] = [];
  const path: IndexPath = [];
  const visit = (value: Json | undefined, key: string | number): void => {
    if (typeof value !== "object" || value === null) return;
    const isContainer = typeof key === "number" && CONTAINER_LISTS.has(String(path.at(-1)));
    path.push(key);
    if (Array.isArray(value)) value.forEach(visit);
    else if (isContainer) found.push([value, [...path]]);
    else for (const name in value) visit(value[name], name);
    path.pop();
  };
  if (object.kind !== "CustomResourceDefinition") for (const name in object) visit(object[name], name);
  return found;
}
