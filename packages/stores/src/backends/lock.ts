import { pause } from "@fairlead/kube";
import { digest, isTraceBlob, type Json, type Ledger, type Lock, type Spec, traceBlob } from "@fairlead/model";
import { chunkKeys, type Draft, documentKey, draft, encodeHead, type Head, readHead } from "./documents.ts";
import type { Tenure } from "./lease.ts";
import type { RecordStore, StoreCall } from "./store.ts";

export const LEDGER_KEY = "ledger";

export function specKey(revision: number): string {
  return `spec-${revision}`;
}

const BLOB_PREFIX = "blob-";

export function blobKey(name: string): string {
  return isTraceBlob(name) ? name : BLOB_PREFIX + digest(name);
}

export function blobKeysOf(records: { key: string }[]): string[] {
  return records.map(({ key }) => key).filter((key) => key.startsWith(BLOB_PREFIX) && key === documentKey(key));
}

export interface StoredBlob {
  name: string;
  value: Json;
}

type Known = Pick<Head, "header" | "version">;

const DRAIN_WITHIN_MS = 1500;
const TRACE_WITHIN_MS = 5000;

/**
 * Writes under a lease. Each write names the version that it replaces, and that version was read while the lease
 * was provably ours, so a write that arrives late cannot touch what the next holder stored.
 */
export class StoreLock implements Lock {
  readonly ledger: Ledger | undefined;
  readonly signal: AbortSignal;
  readonly #store: RecordStore;
  readonly #tenure: Tenure;
  readonly #call: StoreCall;
  #ledgerHead: Known | undefined;
  /** The last write to each document. Different documents are written side by side. */
  readonly #writes = new Map<string, Promise<unknown>>();
  #sweep: Promise<unknown> = Promise.resolve();
  #released?: Promise<void>;

  constructor(store: RecordStore, tenure: Tenure, stored: { value: Ledger; head: Head } | undefined) {
    this.#store = store;
    this.#tenure = tenure;
    this.#call = { fence: tenure, signal: tenure.signal };
    this.#ledgerHead = stored?.head;
    this.ledger = stored?.value;
    this.signal = tenure.signal;
  }

  check(): void {
    this.#tenure.check();
  }

  confirm(): Promise<void> {
    return this.#tenure.confirm();
  }

  writeLedger(ledger: Ledger): Promise<void> {
    const document = draft(this.#store, ledger, this.#tenure.holder);
    return this.#inTurn(LEDGER_KEY, async () => {
      // A first ledger has no version that an unlock could have changed.
      if (!this.#ledgerHead) await this.#tenure.confirm();
      await this.#write(LEDGER_KEY, document, this.#ledgerHead, async (found) => {
        if (found?.header.writer !== this.#tenure.holder) throw this.#tenure.lose("another run changed its releases");
      });
    });
  }

  writeSpec(revision: number, spec: Spec): Promise<void> {
    const key = specKey(revision);
    const document = draft(this.#store, spec, this.#tenure.holder);
    const confirm = (): Promise<void> => this.#tenure.confirm();
    // Creating a spec harms no one, so only replacing one waits for the proof.
    return this.#inTurn(key, () => Promise.all([this.#write(key, document, undefined, confirm), confirm()]));
  }

  writeBlob(name: string, value: Json): Promise<void> {
    const key = blobKey(name);
    const document = draft(this.#store, { name, value } satisfies StoredBlob, this.#tenure.holder);
    if (isTraceBlob(name)) {
      // Like a spec, it harms no one by being created. And it must not hold up the end of its release.
      const call = { ...this.#call, signal: AbortSignal.any([this.signal, AbortSignal.timeout(TRACE_WITHIN_MS)]) };
      return this.#inTurn(key, () => this.#write(key, document, undefined, () => this.#tenure.confirm(), call));
    }
    return this.#inTurn(key, async () =>
      this.#write(key, document, await this.#provenHead(key), () => this.#tenure.confirm()),
    );
  }

  deleteBlob(name: string): Promise<void> {
    const key = blobKey(name);
    return this.#inTurn(key, async () => {
      const head = await this.#provenHead(key);
      if (!head) return;
      if (!(await this.#store.delete(key, head.version, this.#call))) {
        throw this.#tenure.lose("another run changed its releases");
      }
      await this.#removeChunks(key, head);
    });
  }

  retainSpecs(revisions: number[]): Promise<void> {
    const kept = [LEDGER_KEY, ...revisions.map(specKey), ...revisions.map(traceBlob)];
    return this.#alone(() => this.#removeAllBut((records) => [...kept, ...blobKeysOf(records)]));
  }

  erase(): Promise<void> {
    return this.#alone(async () => {
      // The ledger goes first, so that it never names a spec that is gone.
      await this.#tenure.confirm();
      const head = await readHead(this.#store, LEDGER_KEY, this.#call);
      const ours = head?.version === this.#ledgerHead?.version || head?.header.writer === this.#tenure.holder;
      if (head && !(ours && (await this.#store.delete(LEDGER_KEY, head.version, this.#call)))) {
        throw this.#tenure.lose("another run changed its releases");
      }
      this.#ledgerHead = undefined;
      await this.#removeAllBut(() => []);
    });
  }

  release(): Promise<void> {
    this.#released ??= this.#drain().then(() => this.#tenure.free());
    return this.#released;
  }

  async #drain(): Promise<void> {
    const drained = new AbortController();
    void Promise.all([this.#sweep, ...this.#writes.values()]).then(() => drained.abort());
    await pause(DRAIN_WITHIN_MS, drained.signal).catch(() => undefined);
  }

  async #inTurn(key: string, work: () => Promise<unknown>): Promise<void> {
    const done = Promise.all([this.#sweep, this.#writes.get(key)])
      .then(() => this.check())
      .then(work);
    this.#writes.set(
      key,
      done.catch(() => undefined),
    );
    await done;
  }

  /** A sweep would take the chunks of a write under way for a killed run's. */
  #alone(work: () => Promise<void>): Promise<void> {
    const done = Promise.all([this.#sweep, ...this.#writes.values()])
      .then(() => this.check())
      .then(work);
    this.#sweep = done.catch(() => undefined);
    return done;
  }

  /** `mayReplace` throws if the head that was found in place of `expected` must stay. */
  async #write(
    key: string,
    document: Draft,
    expected: Known | undefined,
    mayReplace: (found: Head | undefined) => Promise<void>,
    call: StoreCall = this.#call,
  ): Promise<void> {
    const { header, extra } = document;
    const store = this.#store;
    // Only this write uses these keys, so a conflict is with its own retry.
    await Promise.all(
      chunkKeys(key, header).map((chunkKey, index) => store.put(chunkKey, extra[index] as Buffer, undefined, call)),
    );
    let replaced = expected;
    let version: string | undefined;
    while (!version) {
      version = await store.put(key, encodeHead(document), replaced?.version, call);
      if (version) break;
      const found = await readHead(store, key, call);
      if (found?.header.id === header.id && found.header.writer === header.writer) version = found.version;
      else {
        await mayReplace(found);
        replaced = found;
      }
    }
    if (key === LEDGER_KEY) this.#ledgerHead = { header, version };
    if (replaced) await this.#removeChunks(key, replaced);
  }

  async #provenHead(key: string): Promise<Head | undefined> {
    const head = await readHead(this.#store, key, this.#call);
    await this.#tenure.confirm();
    return head;
  }

  /** A write stands whether or not these go. The next sweep takes any that stay. */
  async #removeChunks(key: string, { header }: Known): Promise<void> {
    await Promise.allSettled(chunkKeys(key, header).map((chunk) => this.#store.delete(chunk, undefined, this.#call)));
  }

  async #removeAllBut(keptOf: (records: { key: string }[]) => string[]): Promise<void> {
    const records = await this.#store.list(this.#call);
    const chunked = new Set(records.flatMap(({ key }) => (key === documentKey(key) ? [] : documentKey(key))));
    const inUse = await Promise.all(
      keptOf(records).map(async (key) => {
        const head = chunked.has(key) ? await readHead(this.#store, key, this.#call) : undefined;
        return head ? [key, ...chunkKeys(key, head.header)] : key;
      }),
    );
    const needed = new Set(inUse.flat());
    const unneeded = records.filter(({ key }) => !needed.has(key));
    if (unneeded.length === 0) return;
    await this.#tenure.confirm();
    // Heads go before chunks, so that a reader finds a document whole or not at all.
    for (const heads of [true, false]) {
      const batch = unneeded.filter(({ key }) => (key === documentKey(key)) === heads);
      await Promise.all(batch.map(({ key, version }) => this.#store.delete(key, version, this.#call)));
    }
  }
}
