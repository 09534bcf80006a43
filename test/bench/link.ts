import { connect, createServer, type Socket } from "node:net";
import { listen } from "../rig/index.ts";

export interface Link {
  server: string;
  close(): void;
}

/** A loopback relay to `server` that adds a round-trip delay. TLS passes through untouched. */
export async function openLink(server: string, roundTripMs: number): Promise<Link> {
  const later = (step: () => void): void => (roundTripMs > 0 ? void setTimeout(step, roundTripMs / 2) : step());
  const relay = (from: Socket, to: Socket): void => {
    from.on("data", (chunk) => later(() => to.write(chunk)));
    from.on("end", () => later(() => to.end()));
    from.on("error", () => to.destroy());
  };
  const options = { noDelay: true, allowHalfOpen: true };
  const listener = createServer(options, (client) => {
    const upstream = connect({ host: "127.0.0.1", port: Number(new URL(server).port), ...options });
    relay(client, upstream);
    relay(upstream, client);
  });
  return { server: `https://127.0.0.1:${await listen(listener)}`, close: () => void listener.close() };
}
