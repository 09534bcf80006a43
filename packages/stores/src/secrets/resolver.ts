import { isUtf8 } from "node:buffer";
import {
  fail,
  isObject,
  type Json,
  memo,
  once,
  ownValue,
  parseJson,
  type Resolver,
  type SecretRef,
  type SecretStore,
  type StoredSecret,
  stringifyJson,
} from "@fairlead/model";

const SYNTAX = /^ref:\/\/([^?#]+)(?:\?version=([^&#]+))?$/;

/** Of several segments the last is the property. An empty last one names a whole secret whose name has slashes. */
function parseSecretRef(reference: string): SecretRef {
  const refuse = (): never =>
    fail(
      "bad-reference",
      `${reference} is not a reference. Write ref://name/property?version=v; only the name is required.`,
    );
  const decoded = (text: string): string => {
    try {
      return decodeURIComponent(text);
    } catch {
      return refuse();
    }
  };
  const [, path = "", version] = SYNTAX.exec(reference) ?? refuse();
  const segments = path.split("/").map(decoded);
  const property = segments.length > 1 ? segments.pop() : undefined;
  const name = segments.join("/");
  // In a URL, such a segment would lead out of the store's own folder.
  if (!name || name.split("/").some((segment) => segment === "." || segment === "..")) refuse();
  return { name, ...(property && { property }), ...(version && { version: decoded(version) }) };
}

/** A literal key first, since keys such as `tls.crt` hold dots. */
function propertyOf(secret: Json | undefined, property: string): Json | undefined {
  const child = (value: Json | undefined, key: string): Json | undefined =>
    Array.isArray(value) ? value[Number(key)] : isObject(value) ? ownValue(value, key) : undefined;
  return child(secret, property) ?? property.split(".").reduce(child, secret);
}

function structureOf(secret: Exclude<StoredSecret, Uint8Array>): Json | undefined {
  try {
    return typeof secret === "string" ? parseJson(secret) : secret;
  } catch {
    return undefined;
  }
}

/** `open` is called at the first reference. Each secret is read once, however many of its properties are used. */
export function secretResolver(open: (() => Promise<SecretStore>) | undefined): Resolver {
  const opened = open && once(open);
  const reads = new Map<string, Promise<StoredSecret | undefined>>();
  return async (reference) => {
    const { name, property, version } = parseSecretRef(reference);
    if (!opened)
      fail("no-secret-store", `${reference} needs a secret store. Set secretStore in the target's workspace.`);
    const store = await opened();
    const stored = await memo(reads, JSON.stringify([name, version]), () => store.read(name, version));
    const missing = (what: string): never =>
      fail("secret-missing", `${reference}: ${what} in ${store.label}. Add it there, or correct the reference.`);
    if (stored === undefined) return missing(`there is no secret ${name}${version ? ` of version ${version}` : ""}`);
    const secret = stored instanceof Uint8Array && isUtf8(stored) ? Buffer.from(stored).toString() : stored;
    if (secret instanceof Uint8Array) {
      return property
        ? missing(`the secret ${name} is binary, and has no properties`)
        : { value: secret, secret: true };
    }
    const value = property ? propertyOf(structureOf(secret), property) : secret;
    if (value === undefined || value === null) return missing(`the secret ${name} has no property ${property}`);
    return { value: typeof value === "string" ? value : stringifyJson(value), secret: true };
  };
}
