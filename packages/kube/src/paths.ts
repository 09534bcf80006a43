import { fail } from "@fairlead/model";
import type { Address } from "./types.ts";

export type Query = Record<string, string | number | boolean | undefined>;

function segment(text: string): string {
  // Escaping cannot help these: servers and proxies decode a path before they split and clean it.
  if (text === "" || text === "." || text === ".." || text.includes("/") || text.includes("%")) {
    fail("invalid-name", `${JSON.stringify(text)} cannot be a Kubernetes name. Choose one without "/" or "%".`);
  }
  return encodeURIComponent(Buffer.from(text).toString());
}

export function groupPath(apiVersion: string): string {
  return apiVersion.includes("/")
    ? `/apis/${apiVersion.split("/").map(segment).join("/")}`
    : `/api/${segment(apiVersion)}`;
}

export function collectionPath({ type, namespace }: Address): string {
  const scope = type.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : "";
  return `${groupPath(type.apiVersion)}${scope}/${segment(type.plural)}`;
}

/** Never a collection's path, on which a DELETE would remove every object. */
export function objectPath(address: Address): string {
  const { type, namespace, name, subresource } = address;
  if (!name) fail("invalid-name", `A ${type.kind} has no name. Set metadata.name.`);
  if (type.namespaced && !namespace) fail("invalid-name", `${type.kind} ${name} has no namespace. Set one.`);
  return `${collectionPath(address)}/${segment(name)}${subresource ? `/${segment(subresource)}` : ""}`;
}

export function withQuery(path: string, query: Query): string {
  let search = "";
  for (const key in query) {
    const value = query[key];
    if (value !== undefined && value !== "") search += `${search ? "&" : "?"}${key}=${encodeURIComponent(value)}`;
  }
  return path + search;
}
