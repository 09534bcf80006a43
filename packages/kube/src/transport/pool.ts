import { setMaxListeners } from "node:events";
import type { Connection } from "./connection.ts";
import { type ClientCertificate, dial, type Endpoint } from "./dial.ts";
import { Http1Connection } from "./http1.ts";
import { proxyFor } from "./proxy-url.ts";

/** The connections to one server. It opens another when all are full, so watches never starve requests. */
export class Pool {
  /** Unknown until a connection has been made. */
  protocol?: "h2" | "http/1.1";
  /** The quickest exchange seen, which bounds the round trip from above. */
  roundTripMs = Infinity;
  readonly #endpoint: Endpoint;
  readonly #proxy: URL | undefined;
  readonly #closing = new AbortController();
  /** The least that servers are advised to allow, until this one says. */
  readonly #streams = { max: 100 };
  #connections: Connection[] = [];
  #opening?: Promise<unknown>;
  #certificate?: string;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.#proxy = proxyFor(endpoint.url, endpoint.proxyUrl);
    setMaxListeners(0, this.#closing.signal);
  }

  /** A connection with room reserved for one request. */
  async acquire(certificate: ClientCertificate, timeoutMs: number): Promise<Connection> {
    if (certificate.cert !== this.#certificate) {
      this.#certificate = certificate.cert;
      this.retireAll();
    }
    for (;;) {
      for (const connection of this.#connections) if (connection.reserve()) return connection;
      if (this.protocol === "http/1.1") return this.#open(certificate, timeoutMs);
      if (!this.#opening) {
        const opening = this.#open(certificate, timeoutMs).finally(() => {
          this.#opening = undefined;
        });
        this.#opening = opening;
        return opening;
      }
      await this.#opening;
    }
  }

  /** Later requests get new connections. Those in flight finish where they are. */
  retireAll(): void {
    for (const connection of this.#connections) connection.retire();
  }

  close(): void {
    this.#closing.abort();
    for (const connection of this.#connections) connection.destroy();
  }

  async #open(certificate: ClientCertificate, timeoutMs: number): Promise<Connection> {
    const { url } = this.#endpoint;
    const { signal } = this.#closing;
    const started = performance.now();
    // Node takes several milliseconds to load its HTTP/2, which the handshake hides.
    const [{ socket, http2 }, { Http2Connection }] = await Promise.all([
      dial(this.#endpoint, this.#proxy, certificate, timeoutMs, signal),
      new Promise((resolve) => setTimeout(resolve))
        .then(() => new Promise(setImmediate))
        .then(() => import("./http2.ts")),
    ]);
    // A TCP handshake alone may have been answered by a relay next door.
    if (url.protocol === "https:") this.roundTripMs = Math.min(this.roundTripMs, performance.now() - started);
    const connection = http2 ? new Http2Connection(socket, url, this.#streams) : new Http1Connection(socket, url);
    connection.reserve();
    if (signal.aborted || certificate.cert !== this.#certificate) connection.retire();
    this.protocol = http2 ? "h2" : "http/1.1";
    this.#connections = [...this.#connections.filter(({ finished }) => !finished), connection];
    return connection;
  }
}
