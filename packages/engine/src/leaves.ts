import { type IndexPath, isObject, type Json, type JsonObject, type Path, valueAt } from "@fairlead/model";

export { leavesOf } from "@fairlead/model";

/** Where two values differ. A list or mapping whose keys differ counts whole, so that no path holds a secret. */
export function differingLeaves(one: Json | undefined, other: Json | undefined, path: IndexPath = []): IndexPath[] {
  if (one === other) return [];
  if (Array.isArray(one) && Array.isArray(other) && one.length === other.length) {
    return one.flatMap((item, index) => differingLeaves(item, other[index], [...path, index]));
  }
  if (!isObject(one) || !isObject(other)) return [path];
  const keys = Object.keys(one);
  if (keys.length !== Object.keys(other).length || !keys.every((key) => Object.hasOwn(other, key))) return [path];
  return keys.flatMap((key) => differingLeaves(one[key], other[key], [...path, key]));
}

/** The path with list items named where they can be, so that it also fits a live object whose lists hold more. */
export function stablePath(root: JsonObject, path: IndexPath): Path {
  return path.map((segment, at) => {
    if (typeof segment === "string" || path[at + 1] === "name") return segment;
    const names = (valueAt(root, path.slice(0, at)) as Json[]).map((item) => (isObject(item) ? item.name : undefined));
    const name = names[segment];
    const identifies =
      typeof name === "string" && !name.includes("://") && names.indexOf(name) === names.lastIndexOf(name);
    return identifies ? { key: { name } } : segment;
  });
}
