import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pause } from "@fairlead/kube";
import { FairleadError, type Fence, fail, type LockRequest, problem, withGrace } from "@fairlead/model";
import type { Lease, RecordStore, StoreCall } from "./store.ts";

/** The holder stops this early, so that its last writes land before another run may start. */
const USABLE_SHARE = 0.9;
const RENEWALS_PER_TTL = 4;
const LONGEST_RENEWAL_GAP_MS = 10_000;
const LONGEST_POLL_MS = 1000;
const FREE_WITHIN_MS = 3000;
const ANSWER_WITHIN_MS = 2000;

export function newHolder(): string {
  return `${hostname().slice(0, 100)} pid ${process.pid} ${randomBytes(6).toString("hex")}`;
}

/** One run's hold on a target's lease. */
export class Tenure implements Fence {
  readonly holder = newHolder();
  readonly signal: AbortSignal;
  readonly #store: RecordStore;
  readonly #lease: Lease;
  readonly #gapMs: number;
  readonly #losing = new AbortController();
  readonly #ending = new AbortController();
  #version?: string;
  /** When the last write that succeeded was sent. The wall clock is kept too: the other stops in a suspend. */
  #sent = { monotonic: 0, wall: 0 };
  #renewals: Promise<unknown> = Promise.resolve();
  #expiry?: NodeJS.Timeout;
  #renewal?: NodeJS.Timeout;

  constructor(store: RecordStore, ttlMs: number) {
    this.#store = store;
    this.#lease = { holder: this.holder, ttlMs };
    this.#gapMs = Math.min(ttlMs / RENEWALS_PER_TTL, LONGEST_RENEWAL_GAP_MS);
    this.signal = this.#losing.signal;
  }

  /** Waits for the lease and takes it. True if its last holder never freed it. */
  async take({ waitMs, signal, onWait }: LockRequest): Promise<boolean> {
    const started = performance.now();
    let seen: { version: string; holder: string; at: number } | undefined;
    let tookOver = false;
    // A write that is abandoned in flight could land after the lease was freed.
    const write = (expected?: string): Promise<boolean> =>
      withGrace(signal, ANSWER_WITHIN_MS, (late) => this.#write(expected, { signal: late }));
    let taken = await write();
    for (let pollMs = 50; !taken; pollMs = Math.min(pollMs * 2, LONGEST_POLL_MS)) {
      const lease = await this.#store.getLease({ signal });
      const now = performance.now();
      if (!lease || lease.holder === this.holder) {
        taken = await write(lease?.version);
        continue;
      }
      const unchangedMs = seen?.version === lease.version ? now - seen.at : 0;
      const leftMs = lease.ttlMs - Math.max(lease.ageMs, unchangedMs);
      if (leftMs <= 0) {
        tookOver = true;
        taken = await write(lease.version);
        continue;
      }
      if (seen?.version !== lease.version) {
        // Only a new version shows that the holder lives.
        if (seen && now - started >= waitMs) {
          fail(
            "lock-held",
            `Another run (${lease.holder}) holds the lock of ${this.#store.label}. Wait for it to end.`,
          );
        }
        if (seen?.holder !== lease.holder) onWait(lease.holder);
        seen = { version: lease.version, holder: lease.holder, at: now };
      }
      await pause(Math.min(pollMs, leftMs + 1), signal);
    }
    // Retries may have used up much of the time.
    if (this.#leftMs() < this.#lease.ttlMs / 2) await this.#renew();
    this.#schedule();
    return tookOver;
  }

  /** A write of the lease is known to have succeeded. */
  get wasTaken(): boolean {
    return this.#version !== undefined;
  }

  check(): void {
    if (!this.#ending.signal.aborted && this.#leftMs() <= 0) this.#lapse();
    this.#ending.signal.throwIfAborted();
  }

  /** Renews now. Success proves that no other run had the lease up to this call. */
  confirm(): Promise<void> {
    const renewed = this.#renewals.then(async () => {
      this.check();
      await this.#renew();
      this.#schedule();
    });
    this.#renewals = renewed.catch(() => undefined);
    return renewed;
  }

  lose(why: string): FairleadError {
    const message = `This run lost the lock of ${this.#store.label}: ${why}. It wrote nothing more. Run it again.`;
    const error = new FairleadError(problem("lock-lost", message));
    if (!this.#ending.signal.aborted) {
      this.#end(error);
      this.#losing.abort(error);
    }
    return error;
  }

  /** Never throws: a lease that cannot be freed expires. */
  async free(): Promise<void> {
    this.#end(new FairleadError(problem("lock-lost", `The lock of ${this.#store.label} was already released.`)));
    const call = { signal: AbortSignal.timeout(FREE_WITHIN_MS) };
    try {
      let version = this.#version;
      while (!version || !(await this.#store.deleteLease(version, call))) {
        const lease = await this.#store.getLease(call);
        if (lease?.holder !== this.holder) return;
        version = lease.version;
      }
    } catch {
      // It expires.
    }
  }

  #lapse(): void {
    this.lose(`it could not be renewed within ${this.#lease.ttlMs / 1000} s (see --lock-ttl)`);
  }

  #end(reason: FairleadError): void {
    clearTimeout(this.#expiry);
    clearTimeout(this.#renewal);
    this.#ending.abort(reason);
  }

  #leftMs(): number {
    const elapsed = Math.max(performance.now() - this.#sent.monotonic, Date.now() - this.#sent.wall);
    return this.#lease.ttlMs * USABLE_SHARE - elapsed;
  }

  async #write(expected: string | undefined, call: StoreCall): Promise<boolean> {
    const sent = { monotonic: performance.now(), wall: Date.now() };
    const version = await this.#store.putLease(this.#lease, expected, call);
    if (version === undefined) return false;
    this.#version = version;
    this.#sent = sent;
    return true;
  }

  async #renew(): Promise<void> {
    const call = { signal: this.#ending.signal, timeoutMs: Math.max(this.#gapMs, 1000) };
    for (let version = this.#version; !(await this.#write(version, call)); ) {
      // The conflict may be with a renewal of ours whose answer was lost.
      const lease = await this.#store.getLease(call);
      if (lease?.holder !== this.holder) throw this.lose(lease ? `${lease.holder} took it` : "it was unlocked");
      version = lease.version;
    }
  }

  #schedule(): void {
    if (this.#ending.signal.aborted) return;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#lapse(), Math.min(Math.max(this.#leftMs(), 0), 2 ** 31 - 1)).unref();
    this.#renewIn(this.#gapMs - (performance.now() - this.#sent.monotonic));
  }

  #renewIn(ms: number): void {
    if (this.#ending.signal.aborted) return;
    clearTimeout(this.#renewal);
    const renew = (): void => void this.confirm().catch(() => this.#renewIn(this.#gapMs / 4));
    this.#renewal = setTimeout(renew, Math.max(ms, 0)).unref();
  }
}
