import { createServer, type IncomingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../rig/index.ts";

export interface Received {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Text and bytes are sent as they are, anything else as JSON. */
export type Answer = [status: number, body?: unknown, headers?: Record<string, string>];

/** A loopback server that ends with the test process. Resolves to its URL. */
export async function standIn(answer: (request: Received) => Answer): Promise<string> {
  const server = createServer(async (request, response) => {
    const { method = "", url = "", headers } = request;
    const received = await buffer(request).catch(() => undefined);
    if (!received) return;
    const [status, body = "", extra] = answer({
      method,
      url: new URL(url, "http://127.0.0.1"),
      headers,
      body: received,
    });
    response
      .writeHead(status, extra)
      .end(typeof body === "string" || body instanceof Buffer ? body : JSON.stringify(body));
  });
  return `http://127.0.0.1:${await listen(server.unref())}`;
}
