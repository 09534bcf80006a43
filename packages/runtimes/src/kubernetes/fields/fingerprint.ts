import type { KubeObject } from "@fairlead/kube";
import { digest, isObject, type Json, stringifyJson, valueAt } from "@fairlead/model";
import { visibleAnnotations } from "../visible.ts";
import { segmentOf } from "./field-set.ts";
import { managersOf, ourEntry, roleOf } from "./managers.ts";

function ownedValues(fields: Json | undefined, value: Json | undefined): Json {
  const keys = isObject(fields) ? Object.keys(fields).filter((key) => key !== ".") : [];
  if (!isObject(fields) || keys.length === 0) return value ?? null;
  // A reordered list keeps its owners, so each item's position counts too.
  const positionOf = (child: Json | undefined): number => (Array.isArray(value) ? value.indexOf(child as Json) : 0);
  return keys.map((key) => {
    const child = valueAt(value, [segmentOf(key)]);
    return [key, positionOf(child), ownedValues(fields[key], child)];
  });
}

/** Changes when a field that we own changes, or when we lose one. `salt` holds the settings that shape an apply. */
export function fingerprintOf(object: KubeObject, salt: string): string {
  // What was written under our name by other means is taken in by the next apply, and may be removed by it.
  const strays = managersOf(object).flatMap((entry) => (roleOf(entry) === "stray" ? (entry.fieldsV1 ?? []) : []));
  return digest(salt + stringifyJson([ownedValues(ourEntry(object)?.fieldsV1 ?? {}, object), ...strays]));
}

/** Needs only metadata, and changes with every write to the object but those to its status. */
export function stampOf(object: KubeObject, salt: string): string {
  const { uid, generation, resourceVersion, labels, finalizers, ownerReferences } = object.metadata;
  // Some kinds have a generation that skips some fields. A write to those still shows in the managers.
  const state = generation
    ? [generation, labels, visibleAnnotations(object), finalizers, ownerReferences, managersOf(object)]
    : resourceVersion;
  return digest(salt + stringifyJson([uid, state]));
}
