import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { checkServerIdentity, connect as connectTls } from "node:tls";
import { timedOut, toNetworkError } from "./network-error.ts";
import { hostAndPort } from "./proxy-url.ts";

export interface Endpoint {
  url: URL;
  ca?: string;
  serverName?: string;
  insecure?: boolean;
  proxyUrl?: string;
}

export interface ClientCertificate {
  cert?: string;
  key?: string;
}

export interface Dialled {
  socket: Socket;
  http2: boolean;
}

function serverNameOption(name: string): { servername?: string } {
  return isIP(name) ? {} : { servername: name };
}

export async function dial(
  endpoint: Endpoint,
  proxy: URL | undefined,
  { cert, key }: ClientCertificate,
  timeoutMs: number,
  closed: AbortSignal,
): Promise<Dialled> {
  const sockets: Socket[] = [];
  const stop = (error: Error): void => void sockets.at(-1)?.destroy(error);
  const opened = async <Opened extends Socket>(socket: Opened, event: string): Promise<Opened> => {
    // Later errors reach whoever uses the socket. An unheard one would end the process.
    sockets.push(socket.on("error", () => undefined));
    await once(socket, event, { signal: closed });
    return socket.setNoDelay(true);
  };
  const timer = setTimeout(() => stop(timedOut(timeoutMs)), timeoutMs);
  try {
    const address = hostAndPort(endpoint.url);
    let socket: Socket | undefined;
    if (proxy) {
      const { tunnel } = await import("./tunnel.ts");
      const hop = hostAndPort(proxy);
      socket = await (proxy.protocol === "https:"
        ? opened(connectTls({ ...hop, ...serverNameOption(hop.host) }), "secureConnect")
        : opened(connect(hop), "connect"));
      await tunnel(socket, proxy, endpoint.url);
    }
    if (endpoint.url.protocol === "http:") {
      return { socket: socket ?? (await opened(connect(address), "connect")), http2: false };
    }
    const name = endpoint.serverName || address.host;
    const secure = connectTls({
      ...address,
      ...serverNameOption(name),
      ...(socket && { socket }),
      ...(cert && { cert, key }),
      // Go trusts any certificate that it is given, not only a self-signed root.
      ...(endpoint.ca && { ca: endpoint.ca, allowPartialTrustChain: true }),
      rejectUnauthorized: !endpoint.insecure,
      checkServerIdentity: (_, certificate) => (endpoint.insecure ? undefined : checkServerIdentity(name, certificate)),
      ALPNProtocols: ["h2", "http/1.1"],
    });
    await opened(secure, "secureConnect");
    return { socket: secure, http2: secure.alpnProtocol === "h2" };
  } catch (error) {
    for (const socket of sockets) socket.destroy();
    throw toNetworkError(error);
  } finally {
    clearTimeout(timer);
  }
}
