import type { Socket } from "node:net";
import { HTTPParser } from "http-parser-js";
import { Connection, type Receiver, type WireRequest } from "./connection.ts";
import { cutShort } from "./network-error.ts";

function toHeaders(namesAndValues: string[]): Record<string, string> {
  const headers: Record<string, string> = Object.create(null);
  for (let index = 0; index < namesAndValues.length; index += 2) {
    const name = String(namesAndValues[index]).toLowerCase();
    const value = String(namesAndValues[index + 1]);
    headers[name] = name in headers ? `${headers[name]}, ${value}` : value;
  }
  return headers;
}

/**
 * For plain HTTP, and for proxies and load balancers that do not offer HTTP/2. Bun's `node:http` ignores the socket
 * that it is given and dials its own, with neither our TLS nor our tunnel, so requests are written here.
 */
export class Http1Connection extends Connection {
  readonly #socket: Socket;
  readonly #host: string;
  #receiver?: Receiver;

  constructor(socket: Socket, url: URL) {
    super();
    this.#socket = socket;
    this.#host = url.host;
    const parser = new HTTPParser(HTTPParser.RESPONSE);
    let interim = false;
    parser[HTTPParser.kOnHeadersComplete] = ({ statusCode, headers, shouldKeepAlive }): void => {
      interim = statusCode < 200;
      if (!shouldKeepAlive || !this.#receiver) this.retire();
      this.#receiver?.head(statusCode, toHeaders(headers));
    };
    parser[HTTPParser.kOnBody] = (chunk, offset, length): void =>
      this.#receiver?.data(chunk.subarray(offset, offset + length));
    parser[HTTPParser.kOnMessageComplete] = (): void => {
      if (!interim) this.#takeReceiver()?.end();
    };
    const fail = (error: unknown): void => {
      this.retire();
      this.#takeReceiver()?.fail(error);
    };
    socket.on("data", (chunk: Buffer) => {
      const parsed = parser.execute(chunk);
      if (parsed instanceof Error) fail(parsed);
    });
    socket.on("end", () => fail(parser.finish() ?? cutShort()));
    socket.on("close", () => fail(cutShort()));
    socket.on("error", fail);
    socket.unref();
  }

  protected get capacity(): number {
    return 1;
  }

  send({ method, path, headers, body }: WireRequest, receiver: Receiver): () => void {
    let head = `${method} ${path} HTTP/1.1\r\nhost: ${this.#host}\r\n`;
    for (const name in headers) for (const value of [headers[name]].flat()) head += `${name}: ${value}\r\n`;
    if (body !== undefined) head += `content-length: ${Buffer.byteLength(body)}\r\n`;
    this.#receiver = receiver;
    this.#socket.write(`${head}\r\n${body ?? ""}`);
    return () => this.retire();
  }

  destroy(): void {
    this.#socket.destroy();
  }

  #takeReceiver(): Receiver | undefined {
    const receiver = this.#receiver;
    this.#receiver = undefined;
    return receiver;
  }
}
