import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";

/** Listens on a free loopback port, and returns it. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Distinct loopback ports that were free a moment ago, for programs that cannot pick their own. */
export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
