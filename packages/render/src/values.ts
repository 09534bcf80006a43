import { type IndexPath, isObject, type Json, type JsonObject } from "@fairlead/model";

export function childrenOf(value: Json | undefined): [string | number, Json | undefined][] {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value) : [];
}

export function* stringsIn(value: Json | undefined, path: IndexPath = []): Generator<[string, IndexPath]> {
  if (typeof value === "string") yield [value, path];
  for (const [key, child] of childrenOf(value)) yield* stringsIn(child, [...path, key]);
}

/** Mappings merge key by key. Anything else in `over` replaces what is in `base`. */
export function mergeDeep(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isObject(under) && isObject(value) ? mergeDeep(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
