import { isObject, type JsonObject } from "./json.ts";
import { type IndexPath, type Path, valueAt } from "./path.ts";

/** The path with list items named where they can be, so that it also fits a live object whose lists hold more. */
export function stablePath(root: JsonObject, path: IndexPath): Path {
  return path.map((segment, at) => {
    if (typeof segment === "string" || path[at + 1] === "name") return segment;
    const names = [valueAt(root, path.slice(0, at))].flat().map((item) => (isObject(item) ? item.name : undefined));
    const name = names[segment];
    const identifies =
      typeof name === "string" && !name.includes("://") && names.indexOf(name) === names.lastIndexOf(name);
    return identifies ? { key: { name } } : segment;
  });
}
