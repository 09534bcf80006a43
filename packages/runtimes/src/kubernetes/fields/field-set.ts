import { isObject, type Json, type JsonObject, type Path, parseJson, type Segment } from "@fairlead/model";

/** One field that a manager owns. */
export interface Member {
  /** As `fieldsV1` spells the path. */
  keys: string[];
  path: Path;
  /** The manager owns nothing below it: a scalar, an atomic value, or an empty container. */
  leaf: boolean;
}

export function segmentOf(key: string): Segment {
  const text = key.slice(2);
  if (key.startsWith("k:")) return { key: parseJson<JsonObject>(text) };
  if (key.startsWith("v:")) return { value: parseJson(text) };
  return key.startsWith("i:") ? Number(text) : text;
}

export function membersOf(fields: Json | undefined, keys: string[] = [], path: Path = []): Member[] {
  if (!isObject(fields)) return [];
  const children = Object.keys(fields).filter((key) => key !== ".");
  const leaf = children.length === 0;
  const below = children.flatMap((key) => membersOf(fields[key], [...keys, key], [...path, segmentOf(key)]));
  return keys.length > 0 && (leaf || "." in fields) ? [{ keys, path, leaf }, ...below] : below;
}

/** The inverse of `membersOf`. The server accepts `.` on a leaf too. */
export function fieldsOf(members: Member[]): JsonObject {
  const root: JsonObject = {};
  for (const { keys } of members) {
    const node = keys.reduce((parent, key) => {
      parent[key] ??= {};
      return parent[key] as JsonObject;
    }, root);
    node["."] = {};
  }
  return root;
}

/** Whether the set holds a field at or below these keys. */
export function reaches(fields: Json | undefined, keys: string[]): boolean {
  return keys.reduce((node, key) => (isObject(node) ? node[key] : undefined), fields) !== undefined;
}
