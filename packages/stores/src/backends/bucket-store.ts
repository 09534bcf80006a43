import { fail, formatTarget, memo, type TargetRef } from "@fairlead/model";
import { withRetries } from "../remote.ts";
import type { Bucket, BucketEntry } from "./bucket.ts";
import type { Cipher } from "./cipher.ts";
import { LEDGER_KEY } from "./lock.ts";
import { type Lease, namingOf, type RecordStore, type StoreCall, type StoredLease } from "./store.ts";

// "Create unless it exists" is the one conditional write that file systems, S3 and OSS all have. So each version of
// a record is an object of its own, KEY_1, KEY_2 and so on, and the highest counts. To replace version 2 is to create
// version 3, which only one writer can do.

const LEASE_KEY = "lease";
/** These end in an empty version when deleted, so that their numbers never start again and a late write never fits. */
const PERMANENT = [LEDGER_KEY, LEASE_KEY];
const NOTHING = Buffer.alloc(0);
const MAX_READS = 8;

interface Version extends BucketEntry {
  key: string;
  number: number;
}

const probes = new WeakMap<Bucket, Promise<void>>();

/** One target's records and lease in a bucket. The records are encrypted. */
export class BucketStore implements RecordStore {
  readonly label: string;
  readonly maxRecordBytes: number = 8_000_000;
  readonly #bucket: Bucket;
  readonly #cipher: Cipher;
  readonly #top: string;
  readonly #folder: string;

  constructor(bucket: Bucket, prefix: string, target: TargetRef, cipher: Cipher) {
    this.#bucket = bucket;
    this.#cipher = cipher;
    this.#top = prefix
      .split("/")
      .flatMap((part) => (part && part !== "." ? `${part}/` : []))
      .join("");
    this.#folder = `${this.#top}${namingOf(target).name}/`;
    this.label = `${formatTarget(target)} (${bucket.label}${this.#top && `/${this.#top}`})`;
  }

  async get(key: string, call?: StoreCall): Promise<{ data: Buffer; version: string } | undefined> {
    const found = await this.#read(key, call);
    return found && { data: await this.#cipher.open(found.data, this.label), version: String(found.number) };
  }

  async put(key: string, data: Buffer, expected: string | undefined, call?: StoreCall): Promise<string | undefined> {
    return this.#write(key, await this.#cipher.seal(data), expected, call);
  }

  async delete(key: string, expected: string | undefined, call?: StoreCall): Promise<boolean> {
    const versions = await this.#versions(`${key}_`, call);
    const current = versions.at(-1);
    if (!current?.size) return true;
    if (expected !== undefined && expected !== String(current.number)) return false;
    if (PERMANENT.includes(key)) {
      if (await this.#write(key, NOTHING, String(current.number), call)) return true;
      return !(await this.#versions(`${key}_`, call)).at(-1)?.size;
    }
    // Oldest first, or a kill would bring an earlier version back.
    for (const { name } of versions) await this.#attempt(call, (signal) => this.#bucket.remove(name, signal));
    return true;
  }

  async list(call?: StoreCall): Promise<{ key: string; version: string }[]> {
    const current = new Map((await this.#versions("", call)).map((version) => [version.key, version]));
    return [...current.values()]
      .filter(({ key, size }) => key !== LEASE_KEY && size > 0)
      .map(({ key, number }) => ({ key, version: String(number) }));
  }

  async getLease(call?: StoreCall): Promise<StoredLease | undefined> {
    const found = await this.#read(LEASE_KEY, call);
    if (!found) return undefined;
    const [, ttlMs = 0, holder = ""] = /^(\d+) (.*)/.exec(found.data.toString()) ?? [];
    return { holder, ttlMs: Number(ttlMs), ageMs: found.ageMs, version: String(found.number) };
  }

  async putLease(
    { holder, ttlMs }: Lease,
    expected: string | undefined,
    call?: StoreCall,
  ): Promise<string | undefined> {
    await memo(probes, this.#bucket, () => this.#probe());
    return this.#write(LEASE_KEY, Buffer.from(`${Math.ceil(ttlMs)} ${holder}\n`), expected, call);
  }

  deleteLease(expected: string, call?: StoreCall): Promise<boolean> {
    return this.delete(LEASE_KEY, expected, call);
  }

  #attempt<T>(call: StoreCall | undefined, attempt: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const remedy = "Check the backend's settings, and that these credentials may list, read, write and delete there.";
    const about = { code: "backend-failed", what: `The releases of ${this.label} are out of reach`, remedy };
    return withRetries(about, call ?? {}, attempt);
  }

  /** Some servers accept the condition and ignore it. Every run would then get the lock. */
  async #probe(): Promise<void> {
    const create = (): Promise<boolean> =>
      this.#attempt(undefined, (signal) =>
        this.#bucket.create(`${this.#top}fairlead-probe`, Buffer.from("\n"), signal),
      );
    if ((await create()) && (await create())) {
      const remedy = "Use a server that honours If-None-Match or, on OSS, a bucket that never had versioning.";
      fail("backend-unconditional", `${this.#bucket.label} overwrites when told not to, so it cannot lock. ${remedy}`);
    }
  }

  /** Oldest first. */
  async #versions(start: string, call: StoreCall | undefined): Promise<Version[]> {
    const entries = await this.#attempt(call, (signal) => this.#bucket.list(this.#folder + start, signal));
    return entries
      .flatMap((entry) => {
        const [, key, number] = /^([a-z\d.-]+)_(\d+)$/.exec(entry.name.slice(this.#folder.length)) ?? [];
        return key ? [{ ...entry, key, number: Number(number) }] : [];
      })
      .sort((one, other) => one.number - other.number);
  }

  async #read(key: string, call: StoreCall | undefined): Promise<(Version & { data: Buffer }) | undefined> {
    for (let reads = 0; reads < MAX_READS; reads++) {
      const current = (await this.#versions(`${key}_`, call)).at(-1);
      if (!current?.size) return undefined;
      const data = await this.#attempt(call, (signal) => this.#bucket.read(current.name, signal));
      if (data) return { ...current, data };
    }
    return fail("backend-busy", `The releases of ${this.label} kept changing while they were read. Try again.`);
  }

  async #write(
    key: string,
    data: Buffer,
    expected: string | undefined,
    call: StoreCall | undefined,
  ): Promise<string | undefined> {
    const current = expected === undefined ? (await this.#versions(`${key}_`, call)).at(-1) : undefined;
    if (current?.size) return undefined;
    const replaced = Number(expected ?? current?.number ?? 0);
    const name = `${this.#folder}${key}_${replaced + 1}`;
    if (!(await this.#attempt(call, (signal) => this.#bucket.create(name, data, signal, key === LEASE_KEY))))
      return undefined;

    // The name may have been free only because it was long since replaced, or its record deleted.
    const versions = await this.#versions(`${key}_`, call);
    const follows = replaced === 0 || versions.some(({ number }) => number === replaced);
    const stands = follows && versions.at(-1)?.name === name;
    // The replaced version stays for now, so that a listing under way cannot miss both.
    const lastKept = data.length > 0 ? replaced : replaced + 1;
    const outdated = stands ? versions.filter(({ number }) => number < lastKept) : follows ? [] : [{ name }];
    const remove = (old: { name: string }): Promise<void> =>
      this.#attempt(call, (signal) => this.#bucket.remove(old.name, signal));
    await Promise.allSettled(outdated.map(remove));
    return stands ? String(replaced + 1) : undefined;
  }
}
