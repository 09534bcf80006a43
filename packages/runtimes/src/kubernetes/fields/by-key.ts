import {
  type IndexPath,
  isObject,
  type Json,
  type JsonObject,
  type Path,
  type Segment,
  valueAt,
} from "@fairlead/model";

export function itemSegment(item: Json | undefined, index: number): Segment {
  return isObject(item) && typeof item.name === "string" ? { key: { name: item.name } } : index;
}

/** List items go by name where they have one, since the live list may hold more of them. */
export function byKey(object: JsonObject, path: IndexPath): Path {
  return path.map((segment, at) =>
    typeof segment === "number" ? itemSegment(valueAt(object, path.slice(0, at + 1)), segment) : segment,
  );
}
