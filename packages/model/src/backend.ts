import type { Json } from "./json.ts";
import type { Ledger } from "./release.ts";
import type { Spec } from "./spec.ts";

/** The right to write. `check` throws once it has lapsed, so call it just before each write leaves. */
export interface Fence {
  /** Aborts, with a FairleadError as its reason, when the right is found to be lost. */
  signal: AbortSignal;
  check(): void;
  /** Asks the store, and so also notices an `unlock`. For writes that follow a wait. */
  confirm(): Promise<void>;
}

/** Renews itself until released. Every write through it is refused once another run may hold the lock. */
export interface Lock extends Fence {
  /** The ledger as it stood when the lock was taken. */
  ledger: Ledger | undefined;
  /** Atomic: a reader sees the old ledger or the new one. Calls are stored in the order made. */
  writeLedger(ledger: Ledger): Promise<void>;
  /** Replaces any spec of that revision. */
  writeSpec(revision: number, spec: Spec): Promise<void>;
  /** Removes the specs and traces of all other revisions, and whatever killed runs left half written. */
  retainSpecs(revisions: number[]): Promise<void>;
  /** Atomic. Replaces any blob of that name, which may be any text. It stays until it is deleted or erased, unless it is a `traceBlob`. */
  writeBlob(name: string, value: Json): Promise<void>;
  deleteBlob(name: string): Promise<void>;
  /** Removes the ledger, every spec and every blob. */
  erase(): Promise<void>;
  /** Never throws, and takes at most a few seconds: a lock that cannot be freed expires. */
  release(): Promise<void>;
}

export interface LockRequest {
  ttlMs: number;
  /** How long to wait for a holder that keeps renewing. A dead holder's lock is always waited out. */
  waitMs: number;
  /** Ends the wait. It has no effect on a lock that was taken. */
  signal: AbortSignal;
  onWait(holder: string): void;
}

/** A backend other than a target's own that may hold its releases. */
export interface Elsewhere {
  /** For messages. */
  place: string;
  backend: Backend;
  /** Set when it is known to have held them: the error if it no longer does. */
  ifEmpty?: string;
}

/** Where one target's releases are stored. Reads take no lock and write nothing. */
export interface Backend {
  /** Undefined only when the store says that there is none. Unreadable is an error. */
  readLedger(): Promise<Ledger | undefined>;
  readSpec(revision: number): Promise<Spec>;
  /** What is kept beside the ledger under a name, such as a Terraform state. Undefined when there is none. */
  readBlob(name: string): Promise<Json | undefined>;
  /** All of them, by name. */
  readBlobs(): Promise<Map<string, Json>>;
  lock(request: LockRequest): Promise<Lock>;
  /** Frees the lock whoever holds it. Returns that holder, if there was one. */
  breakLock(): Promise<string | undefined>;
}

/** Holds the age key of a backend outside the cluster. */
export const BACKEND_KEY_VARIABLE = "FAIRLEAD_BACKEND_KEY";
