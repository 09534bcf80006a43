import { Agent, request } from "node:http";
import type { Socket } from "node:net";
import { Connection, type Receiver, type WireRequest } from "./connection.ts";
import { cutShort } from "./network-error.ts";

/** For plain HTTP, and for proxies and load balancers that do not offer HTTP/2. */
export class Http1Connection extends Connection {
  readonly #socket: Socket;
  readonly #host: string;
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 1 });

  constructor(socket: Socket, url: URL) {
    super();
    this.#socket = socket;
    this.#host = url.host;
    // The agent only keeps the socket open between requests. TLS and any tunnel are already in place.
    this.#agent.createConnection = (): Socket => socket;
    for (const event of ["end", "close"]) socket.once(event, () => this.retire());
    socket.unref();
  }

  protected get capacity(): number {
    return 1;
  }

  send({ method, path, headers, body }: WireRequest, receiver: Receiver): () => void {
    const length = body === undefined ? undefined : { "content-length": Buffer.byteLength(body) };
    const outgoing = request({
      agent: this.#agent,
      method,
      path,
      headers: { host: this.#host, ...headers, ...length },
    });
    outgoing.on("response", (response) => {
      if (response.headers.connection === "close" || !outgoing.writableFinished) this.retire();
      receiver.head(response.statusCode ?? 0, response.headers);
      response.on("data", receiver.data);
      response.on("end", () => (response.complete ? receiver.end() : receiver.fail(cutShort())));
      response.on("error", receiver.fail);
    });
    outgoing.on("error", receiver.fail);
    outgoing.end(body);
    return () => {
      this.retire();
      outgoing.destroy();
    };
  }

  destroy(): void {
    this.#socket.destroy();
  }
}
