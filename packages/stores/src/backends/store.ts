import { digest, type Fence, formatTarget, type TargetRef } from "@fairlead/model";

/** `name` suits any store, and differs between targets whatever they are called. */
export function namingOf(target: TargetRef): { id: string; name: string } {
  const id = digest(JSON.stringify([target.project, target.target]));
  const readable =
    formatTarget(target)
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return { id, name: `${["fairlead", ...readable].join("-").slice(0, 60)}-${id}` };
}

export interface StoreCall {
  signal?: AbortSignal;
  /** Checked just before each attempt leaves. */
  fence?: Fence;
  /** For one attempt. */
  timeoutMs?: number;
}

export interface Lease {
  holder: string;
  ttlMs: number;
}

export interface StoredLease extends Lease {
  version: string;
  /** At least this long has passed since it was written, by the store's clock. */
  ageMs: number;
}

/**
 * What a place must offer to hold one target's releases. Keys are lower-case letters, digits, `-` and `.`.
 *
 * A `version` is opaque, and changes with the content. A put happens only if the stored version is `expected`
 * (undefined: only if there is none) and returns the new one, or else undefined. That may also be the answer to a
 * retry of a put that did happen; callers find out by reading. A delete is false if another version is there.
 */
export interface RecordStore {
  /** Names the target and the place, for messages. */
  readonly label: string;
  readonly maxRecordBytes: number;
  /** Undefined only if the store says that there is none. */
  get(key: string, call?: StoreCall): Promise<{ data: Buffer; version: string } | undefined>;
  put(key: string, data: Buffer, expected: string | undefined, call?: StoreCall): Promise<string | undefined>;
  delete(key: string, expected: string | undefined, call?: StoreCall): Promise<boolean>;
  list(call?: StoreCall): Promise<{ key: string; version: string }[]>;
  getLease(call?: StoreCall): Promise<StoredLease | undefined>;
  putLease(lease: Lease, expected: string | undefined, call?: StoreCall): Promise<string | undefined>;
  deleteLease(expected: string, call?: StoreCall): Promise<boolean>;
}
