import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";

export interface WireRequest {
  method: string;
  path: string;
  headers: OutgoingHttpHeaders;
  body?: string;
}

/** Hears one answer. Whichever of `end` and `fail` comes first counts. */
export interface Receiver {
  head(status: number, headers: IncomingHttpHeaders): void;
  data(chunk: Buffer): void;
  end(): void;
  fail(error: unknown): void;
}

/** One socket. It never keeps the process alive: each request's own timer does. */
export abstract class Connection {
  #active = 0;
  #retired = false;

  /** Sends at once. Returns a function that cancels the request. */
  abstract send(request: WireRequest, receiver: Receiver): () => void;
  abstract destroy(): void;
  protected abstract get capacity(): number;

  /** Claims room for one request, if there is any. `release` gives it back. */
  reserve(): boolean {
    if (this.#retired || this.#active >= this.capacity) return false;
    this.#active++;
    return true;
  }

  release(): void {
    this.#active--;
    if (this.finished) this.destroy();
  }

  /** Takes no more requests, and closes once those in flight have ended. */
  retire(): void {
    if (this.#retired) return;
    this.#retired = true;
    if (this.finished) this.destroy();
  }

  get finished(): boolean {
    return this.#retired && this.#active === 0;
  }
}
