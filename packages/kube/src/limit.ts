import type { ClientSettings } from "@fairlead/model";
import pLimit from "p-limit";

const DEFAULT_CONCURRENCY = 64;
const DEFAULT_BURST = 120;

/** Bounds the requests in flight to one cluster, and their rate. */
export class Limit {
  readonly run = pLimit(DEFAULT_CONCURRENCY);
  readonly #settings: ClientSettings = {};
  #tokens = Infinity;
  #countedAt = 0;

  /** Where targets that share a cluster set different values, the lowest holds. */
  adopt(settings: ClientSettings): void {
    for (const key of ["qps", "burst", "concurrency"] as const) {
      const value = settings[key];
      if (value !== undefined) this.#settings[key] = Math.min(value, this.#settings[key] ?? Infinity);
    }
    this.run.concurrency = this.#settings.concurrency ?? DEFAULT_CONCURRENCY;
  }

  /** Takes a token from the bucket, and returns how many milliseconds it is early. */
  pace(): number {
    const { qps, burst = DEFAULT_BURST } = this.#settings;
    if (qps === undefined) return 0;
    const now = performance.now();
    this.#tokens = Math.min(burst, this.#tokens + ((now - this.#countedAt) * qps) / 1000) - 1;
    this.#countedAt = now;
    return Math.max(0, (-this.#tokens * 1000) / qps);
  }
}
