import type { ApiError } from "./api-error.ts";
import { unlessAborted } from "./transport/exchange.ts";
import type { NetworkError } from "./transport/network-error.ts";

// How long a request goes on trying after its first failure.
const THROTTLED_MS = 120_000;
const OUTAGE_MS = 15_000;
const WRONG_ADDRESS_MS = 2000;
export const BRIEFLY_MS = 300;

const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 2000;

/** Server-side apply reports a body that does not fit the schema as a 500. */
const DETERMINISTIC = /failed to (create typed|create manager for existing|convert|prune fields)|request is too large/;
const WEBHOOK = /failed calling webhook|conversion webhook for/;
const NOBODY_THERE = new Set(["ECONNREFUSED", "ENOTFOUND", "EHOSTUNREACH", "ENETUNREACH", "EPROXY"]);

export function patienceWithAnswer({ status, serverMessage }: ApiError): number {
  if (status === 429) return THROTTLED_MS;
  if (status === 500 && WEBHOOK.test(serverMessage)) return BRIEFLY_MS;
  if (status === 500 && DETERMINISTIC.test(serverMessage)) return 0;
  return status === 408 || status === 500 || (status >= 502 && status <= 504) ? OUTAGE_MS : 0;
}

/** A server that was reached before is probably restarting. One that never was is probably not there. */
export function patienceWithSilence({ code, lasting }: NetworkError, reachedBefore: boolean): number {
  if (lasting) return 0;
  return !reachedBefore && NOBODY_THERE.has(code) ? WRONG_ADDRESS_MS : OUTAGE_MS;
}

/** `Retry-After` holds seconds or a date. */
export function retryAfterMs(header: string | undefined, now: number): number {
  if (!header) return 0;
  return Math.max(0, (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now) || 0);
}

export function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: NodeJS.Timeout;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

/** The waits between one request's attempts. */
export class Backoff {
  #since?: number;
  #failures = 0;

  /** How long to wait before the next attempt, or undefined if it is time to give up. */
  next(patienceMs: number, atLeastMs = 0): number | undefined {
    const now = performance.now();
    this.#since ??= now;
    const spent = now - this.#since;
    if (spent >= patienceMs || atLeastMs > THROTTLED_MS) return undefined;
    const step = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** this.#failures++);
    return atLeastMs + Math.min(step * (0.5 + Math.random()), patienceMs - spent + 1);
  }
}
