import { type ClientHttp2Session, connect, constants } from "node:http2";
import type { Socket } from "node:net";
import { Connection, type Receiver, type WireRequest } from "./connection.ts";
import { cutShort } from "./network-error.ts";

// With the default 64 kB, a large list would cost a round trip for each window.
const STREAM_WINDOW = 16 << 20;
const SESSION_WINDOW = 256 << 20;

export class Http2Connection extends Connection {
  readonly #session: ClientHttp2Session;
  readonly #socket: Socket;
  readonly #streams: { max: number };

  /** `streams` is shared by a server's connections, so that a new one knows the limit before it is told. */
  constructor(socket: Socket, url: URL, streams: { max: number }) {
    super();
    this.#streams = streams;
    this.#socket = socket;
    const session = connect(url.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW },
      // In megabytes. Bodies that wait to be sent count, and past the default of 10 new streams are refused.
      maxSessionMemory: 1024,
    });
    session.once("connect", () => session.destroyed || session.setLocalWindowSize(SESSION_WINDOW));
    session.on("remoteSettings", ({ maxConcurrentStreams }) => {
      streams.max = maxConcurrentStreams || streams.max;
    });
    for (const event of ["goaway", "error", "close"]) session.on(event, () => this.retire());
    socket.unref();
    this.#session = session;
  }

  protected get capacity(): number {
    return this.#streams.max;
  }

  send({ method, path, headers, body }: WireRequest, receiver: Receiver): () => void {
    const stream = this.#session.request(
      { ":method": method, ":path": path, ...headers },
      { endStream: body === undefined },
    );
    let answered = false;
    stream.on("response", (head) => {
      answered = true;
      receiver.head(Number(head[":status"]), head);
    });
    stream.on("data", receiver.data);
    // A stream also "ends" when it is reset or its socket closes.
    stream.on("end", () => (answered && !stream.rstCode ? receiver.end() : receiver.fail(cutShort())));
    stream.on("error", receiver.fail);
    stream.on("close", () => stream.readableEnded || receiver.fail(cutShort()));
    if (body !== undefined) stream.end(body);
    return () => stream.close(constants.NGHTTP2_CANCEL);
  }

  destroy(): void {
    this.#session.destroy();
    this.#socket.destroy();
  }
}
