import { fail, isObject, type Json, type JsonObject, ownValue, parseJson, stringifyJson } from "@fairlead/model";
import jsonPatch, { type Operation } from "fast-json-patch";
import type { Patcher } from "../modules/module.ts";

export type DocumentPatch = NonNullable<Patcher["jsonPatcher"]>[string];

const OPERATIONS = ["add", "remove", "replace", "move", "copy", "test"];

/** RFC 7396. */
function mergePatch(value: Json | undefined, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const base = isObject(value) ? value : {};
  const changed = Object.entries(patch).map(([key, child]) => [key, mergePatch(ownValue(base, key), child ?? null)]);
  const merged = Object.entries({ ...base, ...Object.fromEntries(changed) });
  return Object.fromEntries(merged.filter(([key]) => ownValue(patch, key) !== null)) as JsonObject;
}

/** The library's messages quote the whole document, which may be a Secret, so only their first line is used. */
function applyOperation(document: Json, operation: Json, index: number): Json {
  const { op, path } = isObject(operation) ? operation : ({} as JsonObject);
  if (!OPERATIONS.includes(String(op)))
    fail("patch-failed", `operation ${index + 1} needs an op: ${OPERATIONS.join(", ")}.`);
  try {
    return jsonPatch.applyOperation(document, operation as unknown as Operation, true).newDocument;
  } catch (error) {
    const [reason] = (error as Error).message.split("\n");
    return fail("patch-failed", `operation ${index + 1} (${op} ${path}) fails: ${reason}.`);
  }
}

export function payloadOf({ payload }: DocumentPatch): Json {
  try {
    return typeof payload === "string" ? parseJson(payload) : (payload as Json);
  } catch {
    return fail("patch-failed", "its payload is text, but not JSON.");
  }
}

/** Messages go on from the patch's name. */
export function patchDocument(object: JsonObject, patch: DocumentPatch): Json {
  const payload = payloadOf(patch);
  if (patch.type === "MergePatch") {
    return isObject(payload) ? mergePatch(object, payload) : fail("patch-failed", "a MergePatch must be a mapping.");
  }
  if (!Array.isArray(payload)) fail("patch-failed", "a JSONPatch must be a list of operations.");
  // Through text, since YAML aliases share values and the library edits in place.
  const copy = <T extends Json>(value: T): T => parseJson<T>(stringifyJson(value));
  return copy(payload).reduce(applyOperation, copy(object));
}
