import { isObject, type Json, type JsonObject } from "@fairlead/model";

/** Keys and list indexes. */
export type Path = (string | number)[];

export function formatPath(path: Path): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index ? `.${key}` : key)).join("");
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  let found = value;
  for (const key of path) found = typeof found === "object" && found ? (found as JsonObject)[key] : undefined;
  return found;
}

export function childrenOf(value: Json | undefined): [string | number, Json | undefined][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value) : [];
}

export function* stringsIn(value: Json | undefined, path: Path = []): Generator<[string, Path]> {
  if (typeof value === "string") yield [value, path];
  for (const [key, child] of childrenOf(value)) yield* stringsIn(child, [...path, key]);
}

/** A copy that shares everything off the path. */
export function withValueAt(value: Json | undefined, [key, ...rest]: Path, replacement: Json): Json {
  if (key === undefined) return replacement;
  const child = withValueAt(valueAt(value, [key]), rest, replacement);
  return Array.isArray(value) ? value.with(Number(key), child) : { ...(value as JsonObject), [key]: child };
}

/** Mappings merge key by key. Anything else in `over` replaces what is in `base`. */
export function mergeDeep(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isObject(under) && isObject(value) ? mergeDeep(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
