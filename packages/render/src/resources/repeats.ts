import { groupOf, type IndexPath, isObject, type Json, type JsonObject, valueAt } from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import { containersOf } from "./containers.ts";

/** A custom resource's lists may allow repeats, so those are left to the server. */
const WORKLOAD_GROUPS = new Set(["", "apps", "batch"]);

export interface Repeat {
  what: string;
  first: IndexPath;
  second: IndexPath;
}

function repeatsIn(list: Json | undefined, path: IndexPath, describe: (item: JsonObject) => string): Repeat[] {
  if (!Array.isArray(list) || list.length < 2) return [];
  const seen = new Map<string, number>();
  return list.flatMap((item, index) => {
    if (!isObject(item)) return [];
    const what = describe(item);
    const first = seen.get(what);
    if (first !== undefined) return [{ what, first: [...path, first], second: [...path, index] }];
    seen.set(what, index);
    return [];
  });
}

/** Entries that client-side apply lets through and server-side apply refuses. */
export function findRepeats(object: Manifest["object"]): Repeat[] {
  if (!WORKLOAD_GROUPS.has(groupOf(object.apiVersion))) return [];
  const port = (field: string) => (item: JsonObject) => `the port ${item[field]}/${item.protocol || "TCP"}`;
  if (object.kind === "Service") return repeatsIn(valueAt(object, ["spec", "ports"]), ["spec", "ports"], port("port"));
  return containersOf(object).flatMap(([container, path]) => [
    ...repeatsIn(container.env, [...path, "env"], ({ name }) => `the env name ${name}`),
    ...repeatsIn(container.ports, [...path, "ports"], port("containerPort")),
  ]);
}
