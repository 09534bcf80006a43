import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Server } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import { listen } from "../rig/index.ts";

export interface Tunnel {
  url: string;
  /** The `host:port` of each tunnel asked for. All of them lead to the one loopback port. */
  asked: string[];
}

export function relay(client: Duplex, port: number): void {
  pipeline(client, connect({ host: "127.0.0.1", port, noDelay: true }), client, () => undefined);
}

/** Listens on loopback until the test ends, and returns `host:port`. */
export async function serve(server: Server): Promise<string> {
  onTestFinished(() => void server.close());
  return `127.0.0.1:${await listen(server)}`;
}

/** An HTTP proxy that wants the login `me:p@ss`. */
export async function httpTunnel(port: number): Promise<Tunnel> {
  const asked: string[] = [];
  const server = createHttpServer().on("connect", ({ url = "", headers }, client) => {
    if (headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`)
      return void client.end("HTTP/1.1 407 No\r\n\r\n");
    asked.push(url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    relay(client, port);
  });
  return { url: `http://me:p%40ss@${await serve(server)}`, asked };
}

export async function socksTunnel(port: number): Promise<Tunnel> {
  const asked: string[] = [];
  const server = createServer(async (client) => {
    await once(client, "data");
    client.write(Buffer.from([5, 0]));
    const [request] = (await once(client, "data")) as [Buffer];
    const host = request[3] === 1 ? request.subarray(4, 8).join(".") : request.subarray(5, -2);
    asked.push(`${host}:${request.readUInt16BE(request.length - 2)}`);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    relay(client, port);
  });
  return { url: `socks5://${await serve(server)}`, asked };
}
