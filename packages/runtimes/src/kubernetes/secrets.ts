import type { KubeObject } from "@fairlead/kube";
import { type IndexPath, isObject, isSecret, type JsonObject, type Masker, parseJson } from "@fairlead/model";
import { LAST_APPLIED_ANNOTATION } from "./labels.ts";

function secretData(object: JsonObject | undefined): JsonObject {
  return isSecret(object) && isObject(object?.data) ? object.data : {};
}

export function secretPaths(...objects: (JsonObject | undefined)[]): IndexPath[] {
  if (!objects.some(isSecret)) return [];
  const keys = new Set(objects.flatMap((object) => Object.keys(secretData(object))));
  // An exported Secret carries a copy of its earlier values.
  return [...[...keys].map((key) => ["data", key]), ["metadata", "annotations", LAST_APPLIED_ANNOTATION]];
}

export function learnSecretValues(object: JsonObject, masker: Masker): void {
  for (const encoded of Object.values(secretData(object))) {
    if (typeof encoded !== "string") continue;
    masker.add(Buffer.from(encoded, "base64").toString());
    // Binary values do not survive as text.
    masker.add(encoded);
  }
}

/** What kubectl was last given for the object, which stands in for a last release when it is adopted. */
export function lastApplied({ metadata }: KubeObject): JsonObject | undefined {
  try {
    return parseJson<JsonObject>(metadata.annotations?.[LAST_APPLIED_ANNOTATION] ?? "");
  } catch {
    return undefined;
  }
}
