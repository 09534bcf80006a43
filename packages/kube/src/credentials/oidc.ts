import { readFile, realpath, rename, writeFile } from "node:fs/promises";
import { isObject, type JsonObject } from "@fairlead/model";
import type { Context } from "../context.ts";
import { exchange } from "../transport/exchange.ts";
import { Pool } from "../transport/pool.ts";
import { bearer, type Credential, failCredentials, readPem } from "./credential.ts";

// The client library's OpenIDConnectAuth imports its whole index, and forgets a rotated refresh token.

const EARLY_MS = 10_000;
const TIMEOUT_MS = 30_000;

function expiryOf(token: unknown): number {
  try {
    const { exp } = JSON.parse(Buffer.from(String(token).split(".")[1] ?? "", "base64url").toString());
    return exp * 1000 - EARLY_MS || 0;
  } catch {
    return 0;
  }
}

async function ask(url: URL, ca: string | undefined, signal: AbortSignal, form?: URLSearchParams): Promise<JsonObject> {
  const pool = new Pool({ url, ca });
  try {
    const request = {
      method: form ? "POST" : "GET",
      path: url.pathname + url.search,
      headers: { accept: "application/json", ...(form && { "content-type": "application/x-www-form-urlencoded" }) },
      body: form?.toString(),
    };
    const reply = await exchange(await pool.acquire({}, TIMEOUT_MS), request, { timeoutMs: TIMEOUT_MS, signal });
    if (reply.status !== 200) throw new Error(`${url.origin} answered ${reply.status}`);
    const answer: unknown = await new Response(reply.text).json().catch(() => undefined);
    return isObject(answer) ? answer : {};
  } finally {
    pool.close();
  }
}

/** An issuer may accept a refresh token only once, so kubectl must find the new one in the file. */
async function save(file: string, before: JsonObject, after: JsonObject): Promise<void> {
  const path = await realpath(file);
  let text = await readFile(path, "utf8");
  for (const key of ["id-token", "refresh-token"]) {
    if (before[key]) text = text.replaceAll(String(before[key]), () => String(after[key]));
  }
  const draft = `${path}.${process.pid}.new`;
  await writeFile(draft, text, { mode: 0o600 });
  await rename(draft, path);
}

async function refresh(context: Context, config: JsonObject, signal: AbortSignal): Promise<void> {
  const ca = readPem(context, config["idp-certificate-authority-data"], config["idp-certificate-authority"]);
  const issuer = String(config["idp-issuer-url"]).replace(/\/$/, "");
  const { token_endpoint } = await ask(new URL(`${issuer}/.well-known/openid-configuration`), ca, signal);
  const form = new URLSearchParams({
    grant_type: "refresh_token",
    refresh_token: String(config["refresh-token"]),
    client_id: String(config["client-id"]),
  });
  if (config["client-secret"]) form.set("client_secret", String(config["client-secret"]));
  const answer = await ask(new URL(String(token_endpoint)), ca, signal, form);
  if (!answer.id_token) throw new Error("the issuer sent no id_token");
  const before = { ...config };
  config["id-token"] = answer.id_token;
  config["refresh-token"] = answer.refresh_token || config["refresh-token"];
  // A read-only kubeconfig still serves this run.
  if (context.user.file) await save(context.user.file, before, config).catch(() => undefined);
}

export async function oidcCredential(context: Context, config: JsonObject, signal: AbortSignal): Promise<Credential> {
  if (expiryOf(config["id-token"]) <= Date.now()) {
    const failed = (why: string): never =>
      failCredentials(context, `the OIDC token expired and ${why}. Sign in again.`);
    if (!config["refresh-token"]) failed("there is no refresh-token");
    await refresh(context, config, signal).catch((error: Error) => failed(`was not renewed (${error.message})`));
  }
  return { authorization: bearer(context, String(config["id-token"])), expiresAt: expiryOf(config["id-token"]) };
}
