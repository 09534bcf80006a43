import type { Socket } from "node:net";
import { unescape as decode } from "node:querystring";
import { cutShort, NetworkError } from "./network-error.ts";
import { hostAndPort } from "./proxy-url.ts";

function connectThroughHttp(socket: Socket, proxy: URL, url: URL): Promise<void> {
  const authority = `${url.hostname}:${hostAndPort(url).port}`;
  const login = Buffer.from(`${decode(proxy.username)}:${decode(proxy.password)}`).toString("base64");
  const authorization = proxy.username ? `Proxy-Authorization: Basic ${login}\r\n` : "";
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n${authorization}\r\n`);
  return new Promise((resolve, reject) => {
    let head = "";
    const read = (chunk: Buffer): void => {
      head += chunk.toString("latin1");
      if (!head.includes("\r\n\r\n")) return;
      socket.off("data", read);
      const status = Number(head.split(" ", 2)[1]);
      if (status === 200) resolve();
      else reject(new NetworkError("EPROXY", `the proxy ${proxy.host} answered ${status}`, status < 500));
    };
    socket.on("data", read).once("close", () => reject(cutShort()));
  });
}

/** Turns a connection to `proxy` into one to `url`. */
export async function tunnel(socket: Socket, proxy: URL, url: URL): Promise<void> {
  if (!proxy.protocol.startsWith("socks")) return connectThroughHttp(socket, proxy, url);
  // A bundle gives a CommonJS library that is loaded on demand no export but the default.
  const { SocksClient } = (await import("socks")).default;
  await SocksClient.createConnection({
    command: "connect",
    existing_socket: socket,
    proxy: { ...hostAndPort(proxy), type: 5, userId: decode(proxy.username), password: decode(proxy.password) },
    destination: hostAndPort(url),
  }).catch(({ message }: Error) => {
    throw new NetworkError("EPROXY", `the proxy ${proxy.host} said: ${message}`, /Authentication/i.test(message));
  });
}
