import { isObject, type Json, type JsonObject, type Resource, stringifyJson } from "@fairlead/model";
import { childrenOf } from "./values.ts";

export type OnSecret = (value: string) => void;

const CREDENTIAL =
  /(?:pass(?:word|wd|phrase)|secret|token|credential|(?:api|access|private|secret|license|signing|encryption)[-_]?key)s?$|(?:^|[-_])pass$/i;
/** Keys that name or describe a credential without holding one. */
const POINTER = /^existing|(?:pull[-_]?secrets?|name|namespace|ref|path|type|kind|provider|class)$|^key$/i;

function reportScalars(value: Json | undefined, onSecret: OnSecret): void {
  if (typeof value === "object") for (const [, child] of childrenOf(value)) reportScalars(child, onSecret);
  else if (value !== undefined && value !== "" && typeof value !== "boolean") onSecret(String(value));
}

/** Reports what lies under keys that look like credentials, and the values of env-style pairs so named. */
export function reportCredentials(value: Json | undefined, onSecret: OnSecret, isCredential = false): void {
  if (typeof value !== "object") {
    if (isCredential) reportScalars(value, onSecret);
    return;
  }
  if (isObject(value) && typeof value.name === "string" && CREDENTIAL.test(value.name)) {
    reportScalars(value.value, onSecret);
  }
  for (const [key, child] of childrenOf(value)) {
    const name = String(key);
    // Numbers further down are settings, such as a token's lifetime.
    const inherits = isCredential && typeof child !== "number";
    reportCredentials(child, onSecret, !POINTER.test(name) && (inherits || CREDENTIAL.test(name)));
  }
}

/** Shorter values occur in manifests by chance. */
const MIN_TRACED_LENGTH = 8;

/** Notes which resources hold a credential of this run's args, since no later run will be told its value. */
export function tracingCredentials(resources: Resource[], args: JsonObject | undefined): Resource[] {
  const credentials: string[] = [];
  reportCredentials(args, (value) => value.length >= MIN_TRACED_LENGTH && credentials.push(value));
  if (credentials.length === 0) return resources;
  return resources.map((resource) => {
    const text = stringifyJson(resource.attributes);
    const held = credentials.filter((value) => text.includes(JSON.stringify(value).slice(1, -1)));
    return held.length > 0 ? { ...resource, secrets: [...(resource.secrets ?? []), ...held] } : resource;
  });
}

/** Another API group's Secret has a `spec`. */
const NOT_CONTENT = ["apiVersion", "kind", "metadata", "type", "data", "spec", "status", "sops"];

/** Takes any document, valid or not, since it is the invalid ones that errors speak of. */
export function reportSecretValues(document: Json | undefined, onSecret: OnSecret): void {
  if (!isObject(document)) return;
  if (Array.isArray(document.items)) {
    const kind = document.kind === "SecretList" ? "Secret" : undefined;
    for (const item of document.items) if (isObject(item)) reportSecretValues({ kind, ...item }, onSecret);
  }
  if (String(document.kind).toLowerCase() !== "secret") return;
  // Beside `stringData`, whatever a wrong spelling or indentation has put where the values should not be.
  const { data, stringData } = isObject(document.metadata) ? document.metadata : ({} as JsonObject);
  const rest = Object.entries(document).flatMap(([key, value]) => (NOT_CONTENT.includes(key) ? [] : [value]));
  for (const value of [...rest, data, stringData]) reportScalars(value, onSecret);
  reportScalars(document.data, (encoded) => {
    onSecret(encoded);
    const decoded = Buffer.from(encoded, "base64").toString();
    if (decoded && !decoded.includes("\uFFFD")) onSecret(decoded);
  });
}
