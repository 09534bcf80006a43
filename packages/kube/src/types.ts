import type { Fence, Json, JsonObject } from "@fairlead/model";

// Aliases, not interfaces: only an alias is assignable to JsonObject.
export type OwnerReference = {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
};

export type ManagedFieldsEntry = {
  manager: string;
  operation: "Apply" | "Update";
  apiVersion: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
};

export type ObjectMeta = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
};

export type KubeObject = { apiVersion: string; kind: string; metadata: ObjectMeta; [key: string]: Json | undefined };

export interface KubeList {
  items: KubeObject[];
  resourceVersion: string;
}

export interface ApiType {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** As `deploy`. */
  shortNames?: string[];
}

/** An object, or without `name` a collection. Without `namespace`, a collection spans all of them. */
export interface Address {
  type: ApiType;
  namespace?: string;
  name?: string;
  subresource?: string;
}

export interface CallOptions {
  /** The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Checked just before each attempt leaves, after all queueing. */
  fence?: Fence;
  /** Hears each of the server's `Warning` headers. */
  onWarning?(text: string): void;
  /** Skips the cluster's limit, for what must not wait behind a long queue. */
  urgent?: boolean;
  /** Replaces the `timeout` setting. */
  timeoutMs?: number;
}

export interface WriteOptions extends CallOptions {
  dryRun?: boolean;
  /** Default: `fairlead`. */
  fieldManager?: string;
  /** Answer with the object's metadata alone. */
  metadataOnly?: boolean;
}

export interface DeleteOptions extends WriteOptions {
  uid?: string;
  resourceVersion?: string;
  /** Default: `Background`. */
  propagation?: "Background" | "Foreground" | "Orphan";
}

export interface Selectors {
  labelSelector?: string;
  fieldSelector?: string;
}

export interface ListOptions extends CallOptions, Selectors {
  metadataOnly?: boolean;
}

export type ChangeType = "ADDED" | "MODIFIED" | "DELETED";

export interface FollowOptions extends CallOptions, Selectors {
  signal: AbortSignal;
  /** Leaves out what the collection already holds, also when an expired watch makes it list again. */
  changesOnly?: boolean;
  onChange(type: ChangeType, object: KubeObject): void;
  /** Called once, when the first list has been passed to `onChange`. */
  onSynced?(): void;
}

export interface LogOptions extends CallOptions {
  container: string;
  previous?: boolean;
  tailLines: number;
}
