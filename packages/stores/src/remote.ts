import { Backoff, pause, retryAfterMs } from "@fairlead/kube";
import { FairleadError, isObject, type JsonObject, parseJson, problem } from "@fairlead/model";
import type { StoreCall } from "./backends/store.ts";

const ATTEMPT_MS = 30_000;
const OUTAGE_MS = 10_000;
const WRONG_ADDRESS_MS = 1000;
const MAX_REASON_LENGTH = 300;

/** A service answered with a failure, or not at all. `status` is absent in the second case. */
export class RemoteError extends Error {
  readonly status: number | undefined;
  readonly retryAfterMs: number;

  constructor(status: number | undefined, reason: string, retryAfter?: string) {
    super([status, reason.replace(/\s+/g, " ").trim().slice(0, MAX_REASON_LENGTH)].filter(Boolean).join(" "));
    this.status = status;
    this.retryAfterMs = retryAfterMs(retryAfter, Date.now());
  }
}

function patienceWith({ status, message }: RemoteError): number {
  if (status === undefined) return /ECONNREFUSED|ENOTFOUND|CERT/.test(message) ? WRONG_ADDRESS_MS : OUTAGE_MS;
  return status === 408 || status === 409 || status === 429 || (status >= 500 && status !== 501) ? OUTAGE_MS : 0;
}

/** Repeats `attempt` through a short outage. What is left of a RemoteError is reported as `code`, after `what`. */
export async function withRetries<T>(
  { code, what, remedy }: { code: string; what: string; remedy: string },
  { signal, fence, timeoutMs = ATTEMPT_MS }: StoreCall,
  attempt: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  for (const backoff = new Backoff(); ; ) {
    signal?.throwIfAborted();
    fence?.check();
    const late = AbortSignal.timeout(Math.ceil(timeoutMs));
    try {
      return await attempt(signal ? AbortSignal.any([signal, late]) : late);
    } catch (thrown) {
      signal?.throwIfAborted();
      const error = late.aborted ? new RemoteError(undefined, "it did not answer in time") : thrown;
      if (!(error instanceof RemoteError)) throw error;
      const waitMs = backoff.next(patienceWith(error), error.retryAfterMs);
      if (waitMs === undefined) throw new FairleadError(problem(code, `${what} (${error.message}). ${remedy}`));
      await pause(waitMs, signal);
    }
  }
}

export interface Answer {
  status: number;
  headers: Headers;
  body: Buffer;
}

export async function send(url: string | URL, init: RequestInit): Promise<Answer> {
  try {
    const response = await fetch(url, { redirect: "manual", ...init });
    return { status: response.status, headers: response.headers, body: Buffer.from(await response.arrayBuffer()) };
  } catch (error) {
    // Only the code, since fetch quotes a header that it refuses, and that may be a token.
    const { cause, code } = error as { cause?: { code?: string }; code?: string };
    throw new RemoteError(undefined, cause?.code ?? code ?? "the request could not be sent");
  }
}

/** Empty unless the answer is a JSON object. */
export function jsonOf({ body }: Answer): JsonObject {
  try {
    const value = parseJson(body.toString());
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

export function refusal({ status, headers }: Answer, reason: unknown): RemoteError {
  return new RemoteError(
    status,
    reason ? String(reason) : "with no reason given",
    headers.get("retry-after") ?? undefined,
  );
}

/** As RFC 3986 asks, which signatures depend on. */
export function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function encodedPath(path: string): string {
  return path.split("/").map(percentEncoded).join("/");
}

export function sortedQuery(parameters: Record<string, string | undefined>): string {
  return Object.entries(parameters)
    .flatMap(([name, value]) => (value === undefined ? [] : [[percentEncoded(name), percentEncoded(value)] as const]))
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map((pair) => pair.join("="))
    .join("&");
}

/** The first of these variables that is set. Empty counts as unset, which is how a workflow passes a missing secret. */
export function fromEnvironment(...names: string[]): string | undefined {
  return names.map((name) => process.env[name]?.trim()).find(Boolean);
}
