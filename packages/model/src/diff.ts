import { equalJson, isObject, type Json, type JsonObject, ownValue } from "./json.ts";
import type { IndexPath, Path } from "./path.ts";

export interface Difference {
  path: Path;
  before?: Json;
  after?: Json;
}

/** Fields that identify list items in Kubernetes' types, in the order that they are tried. */
const ITEM_KEYS = ["name", "mountPath", "containerPort", "port", "type", "key", "ip", "topologyKey"];

function identifies(key: string, items: Json[]): boolean {
  const values = items.map((item) => (isObject(item) ? item[key] : undefined));
  const scalars = values.filter((value) => typeof value === "string" || typeof value === "number");
  return new Set(scalars.map(String)).size === items.length;
}

/** The field by which the items of both lists can be matched, if there is one. */
export function itemKey(before: Json[], after: Json[]): string | undefined {
  return ITEM_KEYS.find((key) => identifies(key, before) && identifies(key, after));
}

export function itemsByKey(items: Json[], key: string): Map<Json, Json> {
  return new Map(items.map((item) => [(item as JsonObject)[key] as Json, item]));
}

function* wholeValue(path: Path, before: Json | undefined, after: Json | undefined): Generator<Difference> {
  yield { path, ...(before !== undefined && { before }), ...(after !== undefined && { after }) };
}

function* keyedDifferences(path: Path, before: Json[], after: Json[], key: string): Generator<Difference> {
  const [old, now] = [itemsByKey(before, key), itemsByKey(after, key)];
  for (const name of new Set([...now.keys(), ...old.keys()])) {
    const compare = old.has(name) && now.has(name) ? differencesAt : wholeValue;
    yield* compare([...path, { key: { [key]: name } }], old.get(name), now.get(name));
  }
  // Order has meaning: init containers run in it, and a reordered Pod template restarts its Pods.
  const [oldOrder, newOrder] = [[...old.keys()], [...now.keys()]];
  const kept = (name: Json): boolean => old.has(name) && now.has(name);
  if (!equalJson(oldOrder.filter(kept), newOrder.filter(kept))) yield { path, before: oldOrder, after: newOrder };
}

function* listDifferences(path: Path, before: Json[] | undefined, after: Json[] | undefined): Generator<Difference> {
  const [old, now] = [before ?? [], after ?? []];
  const key = old.length + now.length > 0 ? itemKey(old, now) : undefined;
  if (key) return yield* keyedDifferences(path, old, now, key);
  if (!before || !after || old.length !== now.length) return yield* wholeValue(path, before, after);
  for (const [index, item] of old.entries()) yield* differencesAt([...path, index], item, now[index]);
}

function* differencesAt(path: Path, before: Json | undefined, after: Json | undefined): Generator<Difference> {
  if (equalJson(before, after)) return;
  const present = [before, after].filter((value) => value !== undefined);
  if (present.every(Array.isArray)) return yield* listDifferences(path, before as Json[], after as Json[]);
  const [old, now] = [(before ?? {}) as JsonObject, (after ?? {}) as JsonObject];
  const names = present.every(isObject) ? new Set([...Object.keys(now), ...Object.keys(old)]) : new Set<string>();
  if (names.size === 0) return yield* wholeValue(path, before, after);
  for (const name of names) yield* differencesAt([...path, name], ownValue(old, name), ownValue(now, name));
}

/** Empty exactly when the two are equal. Keyed lists are matched by key. */
export function differences(before: JsonObject, after: JsonObject): Difference[] {
  return [...differencesAt([], before, after)];
}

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
