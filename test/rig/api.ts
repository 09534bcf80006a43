import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { text } from "node:stream/consumers";

export interface Endpoint {
  server: string;
  /** PEM. */
  ca: string;
  token: string;
}

// biome-ignore lint/suspicious/noExplicitAny: tests reach freely into what the server returns.
export type Untyped = any;

export interface Reply {
  status: number;
  /** Parsed if it is JSON, else text. */
  body: Untyped;
}

/** Sends one request and leaves the response unread. A PATCH is a merge patch unless `contentType` says otherwise. */
export function send(
  { server, ca, token }: Endpoint,
  method: string,
  path: string,
  body?: unknown,
  contentType = method === "PATCH" ? "application/merge-patch+json" : "application/json",
): Promise<IncomingMessage> {
  const payload = body === undefined || typeof body === "string" ? (body ?? "") : JSON.stringify(body);
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": contentType,
    "content-length": Buffer.byteLength(payload),
    "user-agent": "rig",
  };
  return new Promise((resolve, reject) => {
    request(server + path, { method, ca, headers }, resolve)
      .on("error", reject)
      .end(payload);
  });
}

export async function call(...args: Parameters<typeof send>): Promise<Reply> {
  const response = await send(...args);
  const body = await text(response);
  const isJson = response.headers["content-type"]?.startsWith("application/json");
  return { status: response.statusCode ?? 0, body: isJson ? JSON.parse(body) : body };
}

/** The body of a successful reply. Any other status is an error. */
export async function callOk(...args: Parameters<typeof send>): Promise<Untyped> {
  const { status, body } = await call(...args);
  if (status >= 300) throw new Error(`${args[1]} ${args[2]} answered ${status}: ${body.message ?? body}`);
  return body;
}
