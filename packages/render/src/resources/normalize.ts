import { formatPath, type IndexPath, isObject, isSecret, type JsonObject, schemeOf } from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import { findRepeats } from "./repeats.ts";

const SERVER_METADATA = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];
const SERVER_ANNOTATIONS = ["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];

/** Something wrong within one object. `message` goes on from the object's name. */
export interface Defect {
  code: string;
  message: string;
  path: IndexPath;
  /** A second spot that it is about. */
  also?: IndexPath;
}

function without(object: JsonObject, keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

function cleanMetadata(written: JsonObject, namespace: string | undefined): JsonObject {
  const metadata = without(written, SERVER_METADATA);
  if (namespace) metadata.namespace = namespace;
  else delete metadata.namespace;
  const { annotations } = metadata;
  if (isObject(annotations) && SERVER_ANNOTATIONS.some((key) => key in annotations)) {
    metadata.annotations = without(annotations, SERVER_ANNOTATIONS);
    if (Object.keys(metadata.annotations).length === 0) delete metadata.annotations;
  }
  return metadata;
}

/** The server does not track who owns a key of `stringData`, so one removed from there would live on in `data`. */
function foldSecret(secret: JsonObject, defects: Defect[]): JsonObject {
  const data = new Map<string, string>();
  const refuse = (path: IndexPath, how: string): void => {
    defects.push({ code: "invalid-secret", path, message: `has a bad ${formatPath(path)}: ${how}` });
  };
  for (const field of ["data", "stringData"]) {
    const entries = secret[field] ?? {};
    if (!isObject(entries)) refuse([field], "it must be a mapping.");
    for (const [key, written] of isObject(entries) ? Object.entries(entries) : []) {
      // The server reads null as empty, and skips line breaks in base64.
      const value = written ?? "";
      if (typeof value !== "string") refuse([field, key], "the value is not text. Put it in quotes.");
      else if (field === "stringData" || schemeOf(value)) data.set(key, Buffer.from(value).toString("base64"));
      else {
        const encoded = value.replace(/[\r\n]/g, "");
        if (encoded.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(encoded)) data.set(key, encoded);
        else refuse([field, key], "the value is not base64. Encode it, or move it to stringData.");
      }
    }
  }
  return { ...without(secret, ["data", "stringData"]), ...(data.size > 0 && { data: Object.fromEntries(data) }) };
}

/** The object as it is sent. Nulls stay, since kubectl sends them too. */
export function normalize(
  object: Manifest["object"],
  namespace: string | undefined,
): { attributes: JsonObject; defects: Defect[] } {
  const defects: Defect[] = findRepeats(object).map(({ what, first, second }) => ({
    code: "duplicate-entry",
    message: `has ${what} twice, as ${formatPath(first)} and ${formatPath(second)}. Remove one.`,
    path: second,
    also: first,
  }));
  const { status: _status, ...authored } = object;
  const attributes = { ...authored, metadata: cleanMetadata(object.metadata as JsonObject, namespace) };
  return { attributes: isSecret(object) ? foldSecret(attributes, defects) : attributes, defects };
}
