import { createHash } from "node:crypto";
import type { JsonObject } from "./json.ts";

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  /** Absent when cluster-scoped. */
  namespace?: string;
  name: string;
}

// RBAC names hold colons, so only the kind can tell a name's first part from a namespace.
const CLUSTER_KINDS_WITH_COLONS = new Set(["ClusterRole", "ClusterRoleBinding", "IPAddress", "ClusterTrustBundle"]);

export function formatId({ apiVersion, kind, namespace, name }: ObjectRef): string {
  return namespace ? `${apiVersion}:${kind}:${namespace}:${name}` : `${apiVersion}:${kind}:${name}`;
}

export function parseId(id: string): ObjectRef {
  const [apiVersion = "", kind = "", ...rest] = id.split(":");
  const namespace = rest.length > 1 && !CLUSTER_KINDS_WITH_COLONS.has(kind) ? rest.shift() : undefined;
  return { apiVersion, kind, ...(namespace && { namespace }), name: rest.join(":") };
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `Deployment.apps`, or `Service` in the core group. */
export function groupKind({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function isSecret(object: JsonObject | undefined): boolean {
  return object?.kind === "Secret" && object.apiVersion === "v1";
}

/** The id less its API version: equal for two ids of one object. */
export function identityOf(id: string): string {
  const end = id.indexOf(":");
  return groupOf(id.slice(0, end)) + id.slice(end);
}

/** Kustomize's suffix, or a checksum in hex as charts write it. */
const HASHED_ID = /^(v1:(?:ConfigMap|Secret):.+)-(?:[2456789bcdfghkmt]{10}|[\da-f]{7,64})$/;

/** A ConfigMap's or Secret's id without the hash of its content. Undefined if it has none. */
export function unhashedId(id: string): string | undefined {
  return HASHED_ID.exec(id)?.[1];
}

export interface TargetRef {
  project: string;
  target: string;
}

export function formatTarget({ project, target }: TargetRef): string {
  return `${project}/${target}`;
}

/** 96 bits of SHA-256 in hex: short enough to store for every resource, long enough never to collide. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 24);
}

const OWNER = /^([A-Za-z0-9][\w-]*)\.([\w-]*[A-Za-z0-9])$/;
const MAX_LABEL_LENGTH = 63;

/** The value of the owner label: `project.target` where a label can hold that unambiguously. */
export function ownerOf(ref: TargetRef): string {
  const plain = `${ref.project}.${ref.target}`;
  if (plain.length <= MAX_LABEL_LENGTH && OWNER.test(plain)) return plain;
  const slug = plain.match(/[A-Za-z0-9]+/g)?.join("-") ?? "target";
  return `${slug.slice(0, 38)}_${digest(JSON.stringify([ref.project, ref.target]))}`;
}

/** Undefined for an owner that had to be shortened. */
export function parseOwner(owner: string): TargetRef | undefined {
  const [, project, target] = OWNER.exec(owner) ?? [];
  return project && target ? { project, target } : undefined;
}
