import {
  type Backend,
  fail,
  isTraceBlob,
  type Json,
  type Ledger,
  type Lock,
  type LockRequest,
  type Spec,
} from "@fairlead/model";
import { claimHead, readDocument } from "./documents.ts";
import { newHolder, Tenure } from "./lease.ts";
import { blobKey, blobKeysOf, LEDGER_KEY, type StoredBlob, StoreLock, specKey } from "./lock.ts";
import type { RecordStore, StoreCall } from "./store.ts";

/** A backend on any record store. */
export class StoreBackend implements Backend {
  readonly #store: RecordStore;

  constructor(store: RecordStore) {
    this.#store = store;
  }

  async readLedger(): Promise<Ledger | undefined> {
    return (await readDocument<Ledger>(this.#store, LEDGER_KEY))?.value;
  }

  async readSpec(revision: number): Promise<Spec> {
    const stored = await readDocument<Spec>(this.#store, specKey(revision));
    if (stored) return stored.value;
    fail(
      "spec-missing",
      `No spec is stored for revision ${revision} of ${this.#store.label}. \`fairlead releases\` lists the revisions.`,
    );
  }

  async readBlob(name: string): Promise<Json | undefined> {
    return (await readDocument<StoredBlob>(this.#store, blobKey(name)))?.value.value;
  }

  async readBlobs(): Promise<Map<string, Json>> {
    const records = await this.#store.list();
    const keys = [...blobKeysOf(records), ...records.map(({ key }) => key).filter(isTraceBlob)];
    const stored = await Promise.all(keys.map((key) => readDocument<StoredBlob>(this.#store, key)));
    return new Map(stored.flatMap((blob) => (blob ? [[blob.value.name, blob.value.value]] : [])));
  }

  async lock(request: LockRequest): Promise<Lock> {
    request.signal.throwIfAborted();
    const store = this.#store;
    const tenure = new Tenure(store, request.ttlMs);
    try {
      const tookOver = await tenure.take(request);
      const call = { signal: request.signal, fence: tenure };
      if (tookOver) await this.#fenceOff(tenure.holder, call);
      // Read only now: until the lease was ours, its last holder could still write.
      const lock = new StoreLock(store, tenure, await readDocument<Ledger>(store, LEDGER_KEY, call));
      // A killed run may have left records that no ledger names.
      if (tookOver) await lock.retainSpecs(lock.ledger?.releases.map(({ revision }) => revision) ?? []);
      return lock;
    } catch (error) {
      if (tenure.wasTaken || request.signal.aborted) await tenure.free();
      throw error;
    }
  }

  async breakLock(): Promise<string | undefined> {
    for (let holder: string | undefined; ; ) {
      const lease = await this.#store.getLease();
      if (!lease) return holder;
      holder = lease.holder;
      // The holder may be alive, and learns of this only at its next renewal.
      await this.#fenceOff(newHolder());
      if (await this.#store.deleteLease(lease.version)) return holder;
    }
  }

  async #fenceOff(writer: string, call?: StoreCall): Promise<void> {
    await claimHead(this.#store, LEDGER_KEY, writer, call);
    const blobs = blobKeysOf(await this.#store.list(call));
    await Promise.all(blobs.map((key) => claimHead(this.#store, key, writer, call)));
  }
}
