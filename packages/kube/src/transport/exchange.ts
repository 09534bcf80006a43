import type { IncomingHttpHeaders } from "node:http";
import { gunzipSync } from "node:zlib";
import type { Connection, WireRequest } from "./connection.ts";
import { cutShort, timedOut, toNetworkError } from "./network-error.ts";

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface ExchangeOptions {
  /** The longest silence to bear. */
  timeoutMs: number;
  signal?: AbortSignal;
  /**
   * Takes a successful answer's body as it comes, in place of `text`. The first call comes with the head, and may
   * be empty. What it throws ends the exchange.
   */
  onData?(chunk: Buffer): void;
}

/** One listener for each signal: an EventTarget walks all of its listeners on every add and remove. */
const listeners = new WeakMap<AbortSignal, Set<() => void>>();

function listenersOf(signal: AbortSignal): Set<() => void> {
  const known = listeners.get(signal);
  if (known) return known;
  const added = new Set<() => void>();
  listeners.set(signal, added);
  signal.addEventListener("abort", () => {
    for (const listener of added) listener();
  });
  return added;
}

/** Settles as `work` does, or with the signal's reason if that comes first. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    const waiting = listenersOf(signal).add(abort);
    work.then(resolve, reject).then(() => waiting.delete(abort));
  });
}

/** Sends one request on a reserved connection, then releases it. Rejects with a NetworkError if no answer comes. */
export function exchange(connection: Connection, request: WireRequest, options: ExchangeOptions): Promise<Reply> {
  const { timeoutMs, signal, onData } = options;
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let status = 0;
    let headers: IncomingHttpHeaders = {};
    let settled = false;
    let cancel: (() => void) | undefined;

    const settle = (): void => {
      settled = true;
      clearTimeout(timer);
      waiting?.delete(abort);
      connection.release();
    };
    const stop = (reason: unknown): void => {
      if (settled) return;
      cancel?.();
      settle();
      reject(reason);
    };
    const fail = (error: unknown): void => {
      if (settled) return;
      // The socket may be dead without knowing it, so the retry gets another.
      connection.retire();
      stop(toNetworkError(error));
    };
    const abort = (): void => stop(signal?.reason);
    const timer = setTimeout(() => fail(timedOut(timeoutMs)), timeoutMs);
    const waiting = signal && listenersOf(signal).add(abort);

    const head = (code: number, received: IncomingHttpHeaders): void => {
      status = code;
      headers = received;
      // Deno may deliver data before the head.
      if (onData && status === 200) data(Buffer.concat(chunks.splice(0)));
    };
    const data = (chunk: Buffer): void => {
      if (settled) return;
      timer.refresh();
      if (!onData || status !== 200) return void chunks.push(chunk);
      try {
        onData(chunk);
      } catch (error) {
        stop(error);
      }
    };
    const end = (): void => {
      if (settled) return;
      try {
        const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
        const text = (headers["content-encoding"] === "gzip" ? gunzipSync(body) : body).toString();
        settle();
        resolve({ status, headers, text });
      } catch {
        fail(cutShort());
      }
    };
    try {
      cancel = connection.send(request, { head, data, end, fail });
    } catch (error) {
      fail(error);
    }
  });
}
