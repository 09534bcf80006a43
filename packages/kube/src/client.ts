import { setMaxListeners } from "node:events";
import { FairleadError, parseJson, problem } from "@fairlead/model";
import { ApiError, parseStatus } from "./api-error.ts";
import type { Context } from "./context.ts";
import { type Credential, failCredentials, readPem } from "./credentials/credential.ts";
import { CredentialSource, impersonationHeaders } from "./credentials/source.ts";
import { Limit } from "./limit.ts";
import { Backoff, patienceWithAnswer, patienceWithSilence, pause, retryAfterMs } from "./retry.ts";
import type { WireRequest } from "./transport/connection.ts";
import { exchange, type Reply, unlessAborted } from "./transport/exchange.ts";
import { cutShort, NetworkError } from "./transport/network-error.ts";
import { Pool } from "./transport/pool.ts";
import type { CallOptions } from "./types.ts";

export interface ApiRequest {
  method: string;
  path: string;
  accept?: string;
  contentType?: string;
  body?: string;
  /** A second copy would do harm, so it is not sent again once the first may have arrived. */
  once?: boolean;
  /** Caps how long refusals are retried. */
  patienceMs?: number;
  /** Makes it a stream. The caller resumes one that breaks off, so that counts as its end. */
  onData?(chunk: Buffer): void;
}

/** One request across its attempts. */
interface Call {
  request: ApiRequest;
  options: CallOptions;
  timeoutMs: number;
  backoff: Backoff;
  credential: Credential;
  mayHaveArrived: boolean;
  /** How many outages had been given up on when it was made. */
  outages: number;
}

/** Nearer than this, compressing an answer takes longer than sending it whole. */
const NEAR_MS = 10;
const MAX_CREDENTIAL_CHANGES = 3;
const WARNING = /\d{3} \S+ "((?:[^"\\]|\\.)*)"/g;

/** Sends requests to one server as one identity: credentials, the limit and retries. */
export class Client {
  readonly limit = new Limit();
  readonly label: string;
  readonly #context: Context;
  readonly #prefix: string;
  readonly #headers: Record<string, string | string[]>;
  readonly #closing = new AbortController();
  readonly #credentials: CredentialSource;
  #pool?: Pool;
  #outages = 0;
  #outage?: FairleadError;
  #date?: string;
  #clockOffset?: number;

  constructor(context: Context) {
    this.label = context.label;
    this.#context = context;
    this.#prefix = context.url.pathname.replace(/\/+$/, "");
    this.#headers = { "user-agent": "fairlead", ...impersonationHeaders(context) };
    this.#credentials = new CredentialSource(context, this.#closing.signal);
    setMaxListeners(0, this.#closing.signal);
  }

  /** Resolves to a successful answer's text. */
  text(request: ApiRequest, options: CallOptions, timeoutMs: number): Promise<string> {
    const call: Call = {
      request,
      options,
      timeoutMs: options.timeoutMs ?? timeoutMs,
      backoff: new Backoff(),
      credential: {},
      mayHaveArrived: false,
      outages: this.#outages,
    };
    return unlessAborted(this.#succeed(call), options.signal);
  }

  async json<T>(request: ApiRequest, options: CallOptions, timeoutMs: number): Promise<T> {
    return this.parse(await this.text(request, options, timeoutMs));
  }

  parse<T>(text: string): T {
    try {
      return parseJson<T>(text);
    } catch {
      throw this.notKubernetes();
    }
  }

  notKubernetes(): FairleadError {
    const message = `${this.label} did not answer as the Kubernetes API does. Check the address and any proxy.`;
    return new FairleadError(problem("cluster-bad-answer", message));
  }

  /** The server's clock, up to a second behind. Ours until the first answer. */
  now(): number {
    return this.#clockOffset === undefined ? Date.now() : Math.floor(this.#clockOffset + performance.now());
  }

  close(
    reason: unknown = new FairleadError(problem("cluster-closed", `${this.label}: the connection was closed.`)),
  ): void {
    this.#closing.abort(reason);
    this.#pool?.close();
  }

  /** Retries refusals. The wait between them takes no slot of the limit. */
  async #succeed(call: Call): Promise<string> {
    const { request, options } = call;
    for (let changes = 0; ; ) {
      const { status, headers, text } = await (options.urgent
        ? this.#reach(call)
        : this.limit.run(() => this.#reach(call)));
      if (options.onWarning && headers.warning) {
        for (const [, quoted = ""] of headers.warning.matchAll(WARNING))
          options.onWarning(quoted.replace(/\\(.)/g, "$1"));
      }
      if (status >= 200 && status < 300) return text;

      const error = new ApiError(this.label, status, parseStatus(text, headers["content-type"]));
      error.afterLostAnswer = call.mayHaveArrived;
      if (status === 401 && changes++ < MAX_CREDENTIAL_CHANGES && (await this.#credentials.replace(call.credential))) {
        continue;
      }
      call.mayHaveArrived ||= status >= 500;
      const patience = Math.min(patienceWithAnswer(error), (status !== 429 && request.patienceMs) || Infinity);
      const wait = call.backoff.next(patience, retryAfterMs(headers["retry-after"], this.now()));
      if (wait === undefined || (request.once && call.mayHaveArrived)) throw error;
      await this.#pause(wait, call);
    }
  }

  /** Retries until any answer comes. It keeps its slot, so that a queue does not pile onto a dead server. */
  async #reach(call: Call): Promise<Reply> {
    for (;;) {
      // Those queued behind a request that gave up would each wait as long again, to learn the same.
      if (this.#outage && call.outages < this.#outages) throw this.#outage;
      const lastDate = this.#date;
      try {
        return await this.#attempt(call);
      } catch (error) {
        this.#closing.signal.throwIfAborted();
        if (!(error instanceof NetworkError)) throw error;
        const wait = call.backoff.next(patienceWithSilence(error, this.#pool?.protocol !== undefined));
        if (call.request.once && call.mayHaveArrived) throw this.#unreachable(error);
        if (wait === undefined) {
          const failure = this.#unreachable(error);
          if (lastDate === this.#date) this.#outage = failure;
          this.#outages++;
          throw failure;
        }
        await this.#pause(wait, call);
      }
    }
  }

  async #attempt(call: Call): Promise<Reply> {
    const { request, timeoutMs } = call;
    const { signal, fence, urgent } = call.options;
    this.#closing.signal.throwIfAborted();
    signal?.throwIfAborted();
    const early = urgent ? 0 : this.limit.pace();
    if (early > 0) await this.#pause(early, call);
    call.credential = await this.#credentials.get();
    this.#pool ??= this.#createPool();
    const pool = this.#pool;
    const connection = await pool.acquire(call.credential, timeoutMs);
    try {
      signal?.throwIfAborted();
      fence?.check();
    } catch (error) {
      connection.release();
      throw error;
    }

    let streamed = false;
    const onData = (chunk: Buffer): void => {
      streamed = true;
      request.onData?.(chunk);
    };
    const sent = performance.now();
    try {
      const wire = this.#toWire(call, pool.roundTripMs > NEAR_MS);
      const reply = await exchange(connection, wire, { timeoutMs, signal, onData: request.onData && onData });
      // Some runtimes end an HTTP/2 stream cleanly when its socket closes.
      if (!request.onData && isUnfinishedJson(reply)) throw cutShort();
      pool.roundTripMs = Math.min(pool.roundTripMs, performance.now() - sent);
      this.#outage = undefined;
      if (!request.onData) this.#readClock(reply.headers.date);
      return reply;
    } catch (error) {
      call.mayHaveArrived = true;
      // Whatever silenced one connection has probably silenced the idle ones too.
      if (error instanceof NetworkError && error.code === "ETIMEDOUT") pool.retireAll();
      if (streamed && error instanceof NetworkError) return { status: 200, headers: {}, text: "" };
      throw error;
    }
  }

  #toWire({ request, credential }: Call, far: boolean): WireRequest {
    const { method, path, accept = "application/json", contentType = "application/json", body } = request;
    const headers: WireRequest["headers"] = { ...this.#headers, accept };
    if (credential.authorization) headers.authorization = credential.authorization;
    if (body !== undefined) headers["content-type"] = contentType;
    if (far && !request.onData) headers["accept-encoding"] = "gzip";
    return { method, path: this.#prefix + path, headers, body };
  }

  #createPool(): Pool {
    const { url, cluster } = this.#context;
    const ca = url.protocol === "https:" ? readPem(this.#context, cluster.caData, cluster.caFile) : undefined;
    if (ca && cluster.skipTLSVerify) {
      failCredentials(this.#context, "it has both a certificate-authority and insecure-skip-tls-verify. Remove one.");
    }
    const { tlsServerName: serverName, skipTLSVerify: insecure, proxyUrl } = cluster;
    return new Pool({ url, ca, serverName, insecure, proxyUrl });
  }

  #pause(ms: number, { options }: Call): Promise<void> {
    const closed = this.#closing.signal;
    return pause(ms, options.signal ? AbortSignal.any([closed, options.signal]) : closed);
  }

  #readClock(date: string | undefined): void {
    if (!date || date === this.#date) return;
    this.#date = date;
    const offset = Date.parse(date) - performance.now();
    // Each reading is a lower bound, so the highest is the best, unless the clock was set back.
    const known = this.#clockOffset ?? -Infinity;
    if (offset > known || offset < known - 5000) this.#clockOffset = offset;
  }

  #unreachable({ message, code, lasting }: NetworkError): FairleadError {
    const remedy =
      lasting && code !== "EPROXY"
        ? "Check the kubeconfig's server, certificate-authority, tls-server-name and client certificate."
        : "Check the address, the network and any proxy.";
    return new FairleadError(problem("cluster-unreachable", `${this.label} cannot be reached: ${message}. ${remedy}`));
  }
}

function isUnfinishedJson({ status, headers, text }: Reply): boolean {
  return (
    status < 300 && headers["content-type"]?.startsWith("application/json") === true && !text.trimEnd().endsWith("}")
  );
}
