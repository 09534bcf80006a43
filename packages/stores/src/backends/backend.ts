import { type Backend, fail, type Ledger, type Lock, type LockRequest, type Spec } from "@fairlead/model";
import { claimHead, readDocument } from "./documents.ts";
import { newHolder, Tenure } from "./lease.ts";
import { LEDGER_KEY, StoreLock, specKey } from "./lock.ts";
import type { RecordStore } from "./store.ts";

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

  async lock(request: LockRequest): Promise<Lock> {
    request.signal.throwIfAborted();
    const store = this.#store;
    const tenure = new Tenure(store, request.ttlMs);
    try {
      const tookOver = await tenure.take(request);
      const call = { signal: request.signal, fence: tenure };
      if (tookOver) await claimHead(store, LEDGER_KEY, tenure.holder, call);
      // Read only now: until the lease was ours, its last holder could still write.
      const lock = new StoreLock(store, tenure, await readDocument<Ledger>(store, LEDGER_KEY, call));
      // A run that was killed in its first release, or while erasing, leaves records that no ledger names.
      if (tookOver && !lock.ledger) await lock.retainSpecs([]);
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
      await claimHead(this.#store, LEDGER_KEY, newHolder());
      if (await this.#store.deleteLease(lease.version)) return holder;
    }
  }
}
