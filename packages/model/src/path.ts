import { equalJson, isObject, type Json, type JsonObject } from "./json.ts";

/** A field's name, a list index, the list item with these fields, or the list item of this value. */
export type Segment = string | number | { key: JsonObject } | { value: Json };
export type Path = Segment[];
/** A path that is settled for one object. */
export type IndexPath = (string | number)[];

const PLAIN_NAME = /^[\w-]+$/;

function formatSegment(segment: Segment): string {
  if (typeof segment === "string") return PLAIN_NAME.test(segment) ? `.${segment}` : `[${JSON.stringify(segment)}]`;
  if (typeof segment === "number") return `[${segment}]`;
  if ("value" in segment) return `[=${String(segment.value)}]`;
  return `[${Object.entries(segment.key).map(([name, value]) => `${name}=${String(value)}`)}]`;
}

export function formatPath(path: Path): string {
  return path.map(formatSegment).join("").replace(/^\./, "");
}

/** Stands for every item of a list, in a path that users write. */
export const EVERY_ITEM: Segment = { key: {} };

const SEGMENT =
  /(?:^|\.)([\w-]+)|\[(\d+)\]|\[("(?:[^"\\\p{Cc}]|[\x7f-\x9f]|\\["\\bfnrt]|\\u[\da-f]{4})*")\]|\[([\w-]+=[^\]]*)\]|\[\*\]/guy;

function parseKey(text: string): Segment {
  const fields = text.split(/,(?=[\w-]+=)/).map((field) => field.split(/=(.*)/s, 2));
  return { key: Object.fromEntries(fields) };
}

/** Reads what `formatPath` prints, and `[*]`. Undefined if the text is no path. */
export function parsePath(text: string): Path | undefined {
  const matches = [...text.matchAll(SEGMENT)];
  if (matches.length === 0 || matches.map(([whole]) => whole).join("") !== text) return undefined;
  return matches.map(([, name, index, quoted, key]): Segment => {
    if (index) return Number(index);
    if (key) return parseKey(key);
    return name ?? (quoted ? JSON.parse(quoted) : EVERY_ITEM);
  });
}

function hasKey(item: Json, key: JsonObject): boolean {
  if (!isObject(item)) return false;
  // Manifests leave a port's protocol out, yet it is part of the port's key.
  return Object.entries(key).every(
    ([name, value]) => String(item[name] ?? (name === "protocol" ? "TCP" : "")) === String(value),
  );
}

function indexIn(parent: Json | undefined, segment: Segment): string | number | undefined {
  if (typeof segment === "string") return isObject(parent) && Object.hasOwn(parent, segment) ? segment : undefined;
  if (!Array.isArray(parent)) return undefined;
  if (typeof segment === "number") return segment < parent.length ? segment : undefined;
  const index = parent.findIndex((item) =>
    "key" in segment ? hasKey(item, segment.key) : equalJson(item, segment.value),
  );
  return index < 0 ? undefined : index;
}

function walk(root: Json | undefined, path: Path): { indexes: IndexPath; value: Json } | undefined {
  const indexes: IndexPath = [];
  let value = root;
  for (const segment of path) {
    const index = indexIn(value, segment);
    if (index === undefined) return undefined;
    indexes.push(index);
    value = (value as JsonObject)[index];
  }
  return value === undefined ? undefined : { indexes, value };
}

export function locate(root: Json | undefined, path: Path): IndexPath | undefined {
  return walk(root, path)?.indexes;
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  return walk(root, path)?.value;
}

/** `copies` are the lists and mappings that earlier edits made, which nobody else has seen. */
function replaceIn(
  parent: Json | undefined,
  [segment, ...rest]: Path,
  value: Json | undefined,
  copies: Set<Json | undefined>,
): Json | undefined {
  if (segment === undefined) return value;
  const index = indexIn(parent, segment);
  if (index === undefined) {
    if (value === undefined || typeof segment !== "string") return parent;
    const child = replaceIn(undefined, rest, value, copies);
    return child === undefined ? parent : { ...(isObject(parent) && parent), [segment]: child };
  }
  const child = replaceIn((parent as JsonObject)[index], rest, value, copies);
  const copy = copies.has(parent) ? parent : Array.isArray(parent) ? [...parent] : { ...(parent as JsonObject) };
  copies.add(copy);
  if (child !== undefined) (copy as JsonObject)[index] = child;
  else if (Array.isArray(copy)) copy.splice(index as number, 1);
  else delete (copy as JsonObject)[index];
  return copy;
}

/** As `withValue` for each edit in turn, but a list or mapping that many of them change is copied once. */
export function withValues<T extends JsonObject | Json[]>(
  root: T,
  edits: { path: Path; value: Json | undefined }[],
): T {
  const copies = new Set<Json | undefined>();
  return edits.reduce((edited, { path, value }) => replaceIn(edited, path, value, copies) as T, root);
}

/** A copy with the value set, or removed if undefined. Missing objects on the way are made; list items are not. */
export function withValue<T extends JsonObject | Json[]>(root: T, path: Path, value: Json | undefined): T {
  return withValues(root, [{ path, value }]);
}

export function startsWith(path: IndexPath, prefix: IndexPath): boolean {
  return prefix.length <= path.length && prefix.every((segment, index) => segment === path[index]);
}

/** Whether one path lies at or below the other. */
export function overlap(one: IndexPath, other: IndexPath): boolean {
  return startsWith(one, other) || startsWith(other, one);
}

/** The scalars that `wanted` accepts. It runs over every spec, so it builds a path only for what it finds. */
export function leavesOf(root: Json | undefined, wanted: (leaf: Json) => boolean): { path: IndexPath; leaf: Json }[] {
  const leaves: { path: IndexPath; leaf: Json }[] = [];
  const path: IndexPath = [];
  const visit = (value: Json | undefined): void => {
    if (typeof value !== "object") {
      if (value !== undefined && wanted(value)) leaves.push({ path: [...path], leaf: value });
      return;
    }
    for (const key in value) {
      path.push(Array.isArray(value) ? Number(key) : key);
      visit((value as JsonObject)[key]);
      path.pop();
    }
  };
  visit(root);
  return leaves;
}
