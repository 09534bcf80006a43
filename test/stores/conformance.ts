import { randomBytes } from "node:crypto";
import type { Backend, Ledger, Lock, LockRequest, Spec, TargetRef } from "@fairlead/model";
import { expect, test } from "vitest";
import { StoreBackend } from "../../packages/stores/src/backends/backend.ts";
import type { RecordStore } from "../../packages/stores/src/backends/store.ts";

/** Makes an empty place, and returns what opens a target's store in it. */
export type NewPlace = () => Promise<(target: TargetRef) => RecordStore>;

type Operation = "get" | "put" | "delete" | "list" | "getLease" | "putLease" | "deleteLease";
type Interceptor = (operation: Operation, key: unknown, run: () => Promise<unknown>) => Promise<unknown>;

const TARGET = { project: "shop", target: "prod" };
const LOST = { problems: [{ code: "lock-lost" }] };

export const ledgerOf = (commit: string): Ledger => ({ releases: [], resources: [], steps: {}, commit });
export const specOf = (name: string): Spec => ({ steps: [{ name, dependsOn: [], options: {} }], resources: [] });
const noise = (bytes: number): string => randomBytes(bytes).toString("base64");

const taken: Lock[] = [];

/** For the `afterAll` of each file that calls `lockOf`. */
export const releaseLocks = (): Promise<unknown> => Promise.all(taken.splice(0).map((lock) => lock.release()));

export async function lockOf(backend: Backend, request: Partial<LockRequest> = {}): Promise<Lock> {
  const defaults = { ttlMs: 60_000, waitMs: 0, signal: new AbortController().signal, onWait() {} };
  const lock = await backend.lock({ ...defaults, ...request });
  taken.push(lock);
  return lock;
}

/** The store with small records, so that a few kilobytes are chunked, and with each operation intercepted. */
function backendOn(store: RecordStore, intercept: Interceptor = (_, __, run) => run()): Backend {
  const wrapped = new Proxy(store, {
    get(_, name: Operation | "label" | "maxRecordBytes") {
      if (name === "maxRecordBytes") return 2048;
      if (name === "label") return store.label;
      return (...args: unknown[]) => intercept(name, args[0], () => Reflect.apply(store[name], store, args));
    },
  });
  return new StoreBackend(wrapped);
}

const keysOf = async (store: RecordStore): Promise<string[]> => (await store.list()).map(({ key }) => key).sort();

/** What every store must do, to serve as a backend. */
export function conformance(newPlace: NewPlace): void {
  const newStore = async (): Promise<RecordStore> => (await newPlace())(TARGET);

  test("stores a ledger and specs, and erases them", async () => {
    const store = await newStore();
    const backend = new StoreBackend(store);
    expect(await backend.readLedger()).toBeUndefined();
    const lock = await lockOf(backend);
    const exact = { steps: [], resources: [{ id: "a", type: "Kubernetes", step: "s", attributes: { n: 2n ** 60n } }] };
    await Promise.all([
      lock.writeSpec(1, specOf("old")),
      lock.writeSpec(2, specOf("b")),
      lock.writeSpec(1, exact as Spec),
    ]);
    await Promise.all(["1", "2", "3"].map((commit) => lock.writeLedger(ledgerOf(commit))));
    await lock.retainSpecs([1]);
    await lock.release();
    await expect(lock.writeLedger(ledgerOf("4"))).rejects.toMatchObject(LOST);
    expect(await backend.readSpec(1)).toEqual(exact);
    await expect(backend.readSpec(2)).rejects.toMatchObject({ problems: [{ code: "spec-missing" }] });
    const next = await lockOf(backend);
    expect(next.ledger).toEqual(ledgerOf("3"));
    await next.erase();
    await next.release();
    expect([await keysOf(store), await store.getLease()]).toEqual([[], undefined]);
  });

  test("keeps named blobs through sweeps, fences their writes, and erases them", async () => {
    const store = await newStore();
    const backend = backendOn(store);
    const lock = await lockOf(backend);
    const state = noise(5000);
    await Promise.all([lock.writeBlob("state/Infra.1", "old"), lock.writeBlob("state/Infra.1", state)]);
    await lock.writeBlob("trace", { changes: [noise(5000)] });
    await Promise.all([lock.deleteBlob("trace"), lock.deleteBlob("never written"), lock.retainSpecs([])]);
    expect(await backend.readBlobs()).toEqual(new Map([["state/Infra.1", state]]));
    expect(await backend.readBlob("trace")).toBeUndefined();
    await backend.breakLock();
    await expect(lock.writeBlob("state/Infra.1", "late")).rejects.toMatchObject(LOST);
    expect(await backend.readBlob("state/Infra.1")).toBe(state);
    await (await lockOf(backend)).erase();
    expect(await keysOf(store)).toEqual([]);
  });

  test("stores documents of several megabytes, and drops their chunks when they shrink", async () => {
    const store = await newStore();
    const backend = new StoreBackend(store);
    const lock = await lockOf(backend);
    const big = noise(2_500_000);
    await lock.writeLedger(ledgerOf(big));
    expect((await backend.readLedger())?.commit === big).toBe(true);
    await lock.writeLedger(ledgerOf("small"));
    expect(await keysOf(store)).toEqual(["ledger"]);
  });

  test("keeps targets apart whatever their names", async () => {
    const open = await newPlace();
    const names = [
      ["a-b", "c"],
      ["a", "b-c"],
      ["A", "b-c"],
      ["a/b", "c"],
      ["a", "b/c"],
      ["", "../é ☃"],
      ["x".repeat(300), "-"],
    ];
    const backends = names.map(([project = "", target = ""]) => new StoreBackend(open({ project, target })));
    await Promise.all(
      backends.map(async (backend, index) => {
        const lock = await lockOf(backend);
        await lock.writeLedger(ledgerOf(`${index}`));
        await lock.retainSpecs([]);
      }),
    );
    for (const [index, backend] of backends.entries()) expect(await backend.readLedger()).toEqual(ledgerOf(`${index}`));
  });

  test("refuses a newer format and a damaged record", async () => {
    const store = await newStore();
    const backend = new StoreBackend(store);
    await (await lockOf(backend)).release();
    const version = await store.put("ledger", Buffer.from('{"format":2}\n'), undefined);
    await expect(backend.readLedger()).rejects.toThrow(/Upgrade Fairlead/);
    await expect(lockOf(backend)).rejects.toThrow(/Upgrade Fairlead/);
    expect(await store.getLease()).toBeUndefined();
    await store.put("ledger", Buffer.from('{"format":1,"id":"a","extraChunks":1}\n'), version);
    await expect(backend.readLedger()).rejects.toMatchObject({ problems: [{ code: "backend-damaged" }] });
  });

  test("a reader that is overtaken by a writer reads again", async () => {
    const store = await newStore();
    const lock = await lockOf(backendOn(store));
    await lock.writeLedger(ledgerOf(noise(3000)));
    const newer = ledgerOf(noise(3000));
    let overtaken: Promise<void> | undefined;
    const reader = backendOn(store, async (_, key, run) => {
      if (key !== "ledger") overtaken ??= lock.writeLedger(newer);
      await overtaken;
      return run();
    });
    expect(await reader.readLedger()).toEqual(newer);
  });

  test("racing runs take turns and lose no update", async () => {
    const store = await newStore();
    const increment = async () => {
      const lock = await lockOf(new StoreBackend(store), { waitMs: 60_000 });
      await lock.writeLedger(ledgerOf(`${lock.ledger?.commit ?? ""}x`));
      await lock.release();
    };
    await Promise.all(Array.from({ length: 4 }, increment));
    expect(await new StoreBackend(store).readLedger()).toEqual(ledgerOf("xxxx"));
  });

  test("a live holder keeps its lock past the TTL, and a waiter gives up or is cancelled", async () => {
    const backend = new StoreBackend(await newStore());
    const lock = await lockOf(backend, { ttlMs: 3000 });
    const holders: string[] = [];
    const waiting = lockOf(backend, { ttlMs: 100, waitMs: 3200, onWait: (holder) => holders.push(holder) });
    await expect(lockOf(backend, { waitMs: 60_000, signal: AbortSignal.timeout(200) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    await expect(waiting).rejects.toMatchObject({ problems: [{ code: "lock-held" }] });
    expect(holders).toEqual([expect.stringContaining(`pid ${process.pid}`)]);
    await lock.writeLedger(ledgerOf("still mine"));
  });

  test("a holder that cannot renew is waited out, and its late writes do not land", async () => {
    const store = await newStore();
    const backend = new StoreBackend(store);
    const first = await lockOf(backend);
    await first.writeLedger(ledgerOf("before"));
    await first.release();
    let silent = false;
    const cutOff = backendOn(store, (_, __, run) => (silent ? Promise.reject(new Error("cut off")) : run()));
    const lapsed = await lockOf(cutOff, { ttlMs: 3000 });
    silent = true;
    const inFlight = await store.get("ledger");
    const next = await lockOf(backend);
    expect(() => lapsed.check()).toThrow(/lost the lock/);
    expect(lapsed.signal.reason).toMatchObject(LOST);
    expect(await store.put("ledger", Buffer.from("late"), inFlight?.version)).toBeUndefined();
    silent = false;
    await lapsed.release();
    expect(next.ledger).toEqual(ledgerOf("before"));
    await next.writeLedger(ledgerOf("after"));
    await next.writeSpec(1, specOf("after"));
  });

  test.each([true, false])("a holder that was unlocked unawares harms nothing (it wrote before: %s)", async (wrote) => {
    const writes = [
      (lock: Lock) => lock.writeLedger(ledgerOf("old")),
      (lock: Lock) => lock.writeSpec(1, specOf("old")),
      (lock: Lock) => lock.retainSpecs([]),
      (lock: Lock) => lock.erase(),
    ];
    for (const write of writes) {
      const backend = new StoreBackend(await newStore());
      const broken = await lockOf(backend);
      if (wrote) await broken.writeLedger(ledgerOf("first"));
      expect(await backend.breakLock()).toContain(`pid ${process.pid}`);
      expect(await backend.breakLock()).toBeUndefined();
      const next = await lockOf(backend);
      await next.writeSpec(1, specOf("new"));
      await expect(write(broken)).rejects.toMatchObject(LOST);
      expect(broken.signal.aborted).toBe(true);
      expect([await backend.readLedger(), await backend.readSpec(1)]).toEqual([next.ledger, specOf("new")]);
      await next.writeLedger(ledgerOf("new"));
    }
  });

  test("a renewal does not bring back a lock that was broken", async () => {
    const store = await newStore();
    const lock = await lockOf(new StoreBackend(store), { ttlMs: 2000 });
    await new StoreBackend(store).breakLock();
    await expect.poll(() => lock.signal.reason?.message).toMatch(/it was unlocked/);
    expect(await store.getLease()).toBeUndefined();
  });

  test("a write that is sent twice is recognised as its own", async () => {
    const store = await newStore();
    const sent = new Set<string>();
    const backend = backendOn(store, async (operation, _, run) => {
      // Every second lease write passes, as a recognised one is followed by another.
      if (operation !== "putLease" || (!sent.delete(operation) && sent.add(operation))) await run();
      return run();
    });
    const lock = await lockOf(backend);
    const spec = specOf(noise(3000));
    for (const commit of [noise(3000), "last"])
      await Promise.all([lock.writeLedger(ledgerOf(commit)), lock.writeSpec(1, spec)]);
    await lock.release();
    expect([await backend.readLedger(), await backend.readSpec(1)]).toEqual([ledgerOf("last"), spec]);
    expect(await store.getLease()).toBeUndefined();
  });

  test("a kill after any number of writes leaves readable state, and the next run leaks nothing", async () => {
    const open = await newPlace();
    const [one, two] = [noise(1200), noise(1200)];
    const naming = (revision: number, commit: string) => ({ ...ledgerOf(commit), releases: [{ revision }] }) as Ledger;
    const life = async (lock: Lock) => {
      await lock.writeSpec(1, specOf(one));
      await lock.writeLedger(naming(1, one));
      await lock.writeSpec(2, specOf(two));
      await lock.writeLedger(naming(2, two));
      await lock.retainSpecs([2]);
      await lock.erase();
    };
    const killedAfter = async (allowed: number): Promise<boolean> => {
      const store = open({ project: "kill", target: `${allowed}` });
      let left = allowed;
      const dying = backendOn(store, (operation, _, run) => {
        if (operation === "put" || operation === "delete") left--;
        return left < 0 ? Promise.reject(new Error("killed")) : run();
      });
      const finished = await lockOf(dying)
        .then(life)
        .then(
          () => true,
          () => false,
        );
      // So that the next run need not wait out a whole TTL.
      await store.putLease({ holder: "dead", ttlMs: 1 }, (await store.getLease())?.version);

      const backend = backendOn(store);
      const commit = (await backend.readLedger())?.commit;
      const revision = commit === one ? 1 : 2;
      if (commit) expect(await backend.readSpec(revision)).toEqual(specOf(commit));
      const lock = await lockOf(backend);
      if (commit) await lock.retainSpecs([revision]);
      const documents = (await keysOf(store)).map((key) => key.replace(/\..*/, ""));
      expect(documents).toEqual(commit ? ["ledger", "ledger", `spec-${revision}`, `spec-${revision}`] : []);
      return finished;
    };
    const finished = await Promise.all(Array.from({ length: 17 }, (_, allowed) => killedAfter(allowed)));
    expect([finished[0], finished.at(-1)]).toEqual([false, true]);
  });
}
