import { readFileSync } from "node:fs";
import type { IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http";
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse, type Http2Session } from "node:http2";
import { Agent, createServer, request as forward } from "node:https";
import type { Socket } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Endpoint } from "./api.ts";
import type { ClusterAddress } from "./cluster.ts";
import { writeKubeconfig } from "./kubeconfig.ts";
import { uniqueName } from "./names.ts";
import { listen } from "./ports.ts";

export interface ProxiedRequest {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
  dryRun: boolean;
  watch: boolean;
  /** Neither a read nor a dry-run. */
  write: boolean;
  /** Set once it has been answered. */
  status?: number;
}

export interface Fault {
  /** Waits before anything else. The request is forwarded even if its client has left by then. */
  delayMs?: number;
  /** Answers in the server's place. */
  status?: number;
  headers?: OutgoingHttpHeaders;
  /** An object is sent as JSON. Default: a `Status` with `reason` and `message`. */
  body?: string | object;
  reason?: string;
  message?: string;
  /** Breaks the connection: before forwarding, once the server has answered, or halfway through the answer. */
  reset?: "before" | "after" | "midway";
  /** Never forwards and never answers. */
  hang?: boolean;
  /** Forwards to this path and query instead. */
  url?: string;
  /** Replaces these headers of the forwarded request. */
  requestHeaders?: OutgoingHttpHeaders;
}

/** Decides one request's fate. It may wait, which holds the request. */
export type Injector = (request: ProxiedRequest) => Fault | undefined | Promise<Fault | undefined>;

export interface ProxyOptions {
  /** Offer HTTP/1.1 only, as some load balancers do. */
  http1?: boolean;
  /** Streams allowed on one HTTP/2 connection. Default: 100, as the API server. */
  maxStreams?: number;
  /** Serve the API under this path. */
  prefix?: string;
  /** The token for the kubeconfig. Default: the administrator's. */
  token?: string;
}

export interface ClusterProxy extends Endpoint {
  /** The path of a kubeconfig whose one context, `local`, leads through the proxy. */
  kubeconfig: string;
  kubeconfigWith(...contexts: string[]): string;
  /** In order of arrival. Empty it with `requests.length = 0`. */
  requests: ProxiedRequest[];
  /** How many connections were opened in all, and the most requests (watches aside) in flight at once. */
  counts: { connections: number; peakInFlight: number };
  /** Replaces the injector. Without one, every request passes. */
  inject(injector?: Injector): void;
  /** Injects the fault into the next `times` requests that match. */
  injectNext(fault: Fault, matches?: (request: ProxiedRequest) => boolean, times?: number): void;
  /** Breaks every connection, and each new one, until `restore`. */
  cutOff(): void;
  restore(): void;
  /** Ends the open watches: cleanly, by a reset, or by passing on nothing more. Returns how many there were. */
  dropWatches(how?: "end" | "reset" | "silence"): number;
  /** Sends GOAWAY on every HTTP/2 connection. */
  goAway(): void;
  stop(): Promise<void>;
}

const HOP_HEADERS = new Set(["connection", "keep-alive", "transfer-encoding", "host"]);

function endToEnd(rawHeaders: string[]): Record<string, string | string[]> {
  const headers: Record<string, string | string[]> = {};
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = String(rawHeaders[index]).toLowerCase();
    const value = String(rawHeaders[index + 1]);
    const earlier = headers[name];
    if (!name.startsWith(":") && !HOP_HEADERS.has(name)) headers[name] = earlier ? [earlier, value].flat() : value;
  }
  return headers;
}

function describe({ method, url, headers }: Http2ServerRequest, body: Buffer, prefix: string): ProxiedRequest {
  const { pathname, searchParams: query } = new URL(`https://proxy${url.slice(prefix.length)}`);
  const text = body.toString();
  const dryRun = query.has("dryRun") || (method === "DELETE" && text.includes('"dryRun"'));
  const watch = query.get("watch") === "true";
  return { method, path: pathname, query, headers, body: text, dryRun, watch, write: method !== "GET" && !dryRun };
}

function answer(response: Http2ServerResponse, code: number, fault: Fault): void {
  const { reason, message = "injected by the test", headers } = fault;
  const body = fault.body ?? { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message };
  const isText = typeof body === "string";
  response.writeHead(code, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}

/** A loopback HTTPS proxy before a control plane, which records requests and injects faults. */
export async function startProxy(cluster: ClusterAddress, options: ProxyOptions = {}): Promise<ClusterProxy> {
  const { http1, maxStreams = 100, prefix = "", token = cluster.token } = options;
  const agent = new Agent({ keepAlive: true, ca: cluster.ca });
  const requests: ProxiedRequest[] = [];
  const counts = { connections: 0, peakInFlight: 0 };
  const sockets = new Map<number | undefined, Socket>();
  const sessions = new Set<Http2Session>();
  const watches = new Set<(how: string) => void>();
  let injector: Injector | undefined;
  let inFlight = 0;
  let cut = false;

  async function handle(incoming: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    const socket = sockets.get(incoming.socket.remotePort);
    const reset = (): void => void socket?.destroy();
    if (!incoming.url.startsWith(prefix)) return answer(response, 404, { body: "not under the prefix" });
    const body = await buffer(incoming);
    const request = describe(incoming, body, prefix);
    requests.push(request);
    if (!request.watch) {
      counts.peakInFlight = Math.max(counts.peakInFlight, ++inFlight);
      response.once("close", () => inFlight--);
    }
    const fault = (await injector?.(request)) ?? {};
    if (fault.delayMs) await sleep(fault.delayMs);
    if (fault.hang) return;
    if (fault.reset === "before") return reset();
    request.status = fault.status;
    if (fault.status) return answer(response, fault.status, fault);

    const headers = { ...endToEnd(incoming.rawHeaders), "content-length": body.length, ...fault.requestHeaders };
    const url = cluster.server + (fault.url ?? incoming.url.slice(prefix.length));
    const upstream = forward(url, { method: request.method, headers, agent }, (reply) => {
      request.status = reply.statusCode;
      const head = (): void =>
        void response.writeHead(reply.statusCode ?? 502, { ...endToEnd(reply.rawHeaders), ...fault.headers });
      if (fault.reset || socket?.destroyed) {
        if (request.watch) reply.destroy();
        return void buffer(reply)
          .then((whole) => {
            if (fault.reset !== "midway") return reset();
            head();
            response.write(whole.subarray(0, whole.length >> 1), () => setTimeout(reset, 10));
          })
          .catch(reset);
      }
      const drop = (how: string): void => {
        reply.unpipe(response);
        if (how === "end") response.end();
        if (how === "reset") response.destroy(new Error("dropped"));
      };
      if (request.watch) watches.add(drop);
      response.once("close", () => {
        watches.delete(drop);
        if (!reply.complete) reply.destroy();
      });
      try {
        head();
        // Sends the head now, as the server did.
        if (request.watch) response.write("");
        reply.on("error", () => response.destroy()).pipe(response);
      } catch {
        // The client has left.
        reply.destroy();
      }
    });
    upstream.on("error", reset).end(body);
  }

  const [cert, key] = ["crt", "key"].map((ending) =>
    readFileSync(join(cluster.directory, `certs/apiserver.${ending}`)),
  );
  const server = http1
    ? createServer({ cert, key })
    : createSecureServer({
        cert,
        key,
        allowHTTP1: true,
        maxSessionMemory: 1024,
        settings: { maxConcurrentStreams: maxStreams },
      });
  server.on("request", (incoming: Http2ServerRequest, response: Http2ServerResponse) => {
    response.on("error", () => undefined);
    handle(incoming, response).catch((error) => response.destroy(error));
  });
  server.on("connection", (socket: Socket) => {
    counts.connections++;
    if (cut) return void socket.destroy();
    const port = socket.remotePort;
    sockets.set(port, socket.setNoDelay(true));
    socket.once("close", () => sockets.delete(port));
  });
  server.on("session", (session: Http2Session) => {
    sessions.add(session.once("close", () => sessions.delete(session)));
  });

  const endpoint = { server: `https://127.0.0.1:${await listen(server)}${prefix}`, ca: cluster.ca, token };
  const kubeconfigWith = (...names: string[]): string =>
    writeKubeconfig(
      join(cluster.directory, uniqueName("proxy")),
      Object.fromEntries(names.map((name) => [name, endpoint])),
    );
  const cutOff = (): void => {
    cut = true;
    for (const socket of sockets.values()) socket.destroy();
  };
  return {
    ...endpoint,
    kubeconfig: kubeconfigWith("local"),
    kubeconfigWith,
    requests,
    counts,
    cutOff,
    restore() {
      cut = false;
    },
    inject(next) {
      injector = next;
    },
    injectNext(fault, matches = () => true, times = 1) {
      let left = times;
      injector = (request) => (matches(request) && left-- > 0 ? fault : undefined);
    },
    dropWatches(how = "end") {
      const open = [...watches];
      watches.clear();
      for (const drop of open) drop(how);
      return open.length;
    },
    goAway() {
      for (const session of sessions) session.close();
    },
    async stop() {
      cutOff();
      agent.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
