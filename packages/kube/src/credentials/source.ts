import { isObject } from "@fairlead/model";
import type { Context } from "../context.ts";
import { bearer, type Credential, failCredentials, readCredentialFile, readPem } from "./credential.ts";

/** As client-go: a projected token is replaced well before it expires. */
const TOKEN_FILE_TTL_MS = 60_000;
/** So that a plugin whose credentials come already expired is not run for every request. */
const MIN_LIFE_MS = 1000;

function readWritten(context: Context): Credential {
  const user = context.user.fields;
  const cert = readPem(context, user["client-certificate-data"], user["client-certificate"]);
  const key = readPem(context, user["client-key-data"], user["client-key"]);
  if (cert && !key) failCredentials(context, "the client certificate has no key. Add client-key to the kubeconfig.");
  if (user.tokenFile) {
    const authorization = bearer(context, readCredentialFile(context, String(user.tokenFile)));
    return { cert, key, authorization, expiresAt: Date.now() + TOKEN_FILE_TTL_MS };
  }
  if (user.token) return { cert, key, authorization: bearer(context, String(user.token)) };
  if (!user.username) return { cert, key };
  const basic = Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
  return { cert, key, authorization: `Basic ${basic}` };
}

async function obtain(context: Context, signal: AbortSignal): Promise<Credential> {
  // As kubectl, which sends no credentials in clear.
  if (context.url.protocol === "http:") return {};
  const written = readWritten(context);
  const { exec, "auth-provider": provider } = context.user.fields;
  if (written.authorization) return written;
  if (isObject(exec) && !written.cert) return (await import("./exec-plugin.ts")).runPlugin(context, exec, signal);
  if (!isObject(provider)) return written;
  if (provider.name !== "oidc" || !isObject(provider.config)) {
    failCredentials(
      context,
      `auth-provider "${provider.name}" is not supported. Use its exec plugin, as kubectl does.`,
    );
  }
  return { ...written, ...(await (await import("./oidc.ts")).oidcCredential(context, provider.config, signal)) };
}

/** A context's current credential. Concurrent callers share one look-up. */
export class CredentialSource {
  readonly #context: Context;
  readonly #closed: AbortSignal;
  #current?: Credential;
  #goodUntil = 0;
  #pending?: Promise<Credential>;

  constructor(context: Context, closed: AbortSignal) {
    this.#context = context;
    this.#closed = closed;
  }

  get(): Credential | Promise<Credential> {
    if (this.#current && Date.now() < this.#goodUntil) return this.#current;
    this.#pending ??= obtain(this.#context, this.#closed)
      .then((credential) => {
        this.#current = credential;
        this.#goodUntil = Math.max(credential.expiresAt ?? Infinity, Date.now() + MIN_LIFE_MS);
        return credential;
      })
      .finally(() => {
        this.#pending = undefined;
      });
    return this.#pending;
  }

  /** Drops a credential that the server refused. True if there is now another one to try. */
  async replace(refused: Credential): Promise<boolean> {
    if (this.#current === refused) this.#current = undefined;
    const next = await this.get();
    return next.authorization !== refused.authorization || next.cert !== refused.cert;
  }
}

export function impersonationHeaders(context: Context): Record<string, string | string[]> {
  const user = context.user.fields;
  const headers: Record<string, string | string[]> = {};
  if (user.as) headers["impersonate-user"] = String(user.as);
  if (user["as-uid"]) headers["impersonate-uid"] = String(user["as-uid"]);
  if (Array.isArray(user["as-groups"])) headers["impersonate-group"] = user["as-groups"].map(String);
  for (const [key, values] of Object.entries(isObject(user["as-user-extra"]) ? user["as-user-extra"] : {})) {
    headers[`impersonate-extra-${encodeURIComponent(key).toLowerCase()}`] = [values].flat().map(String);
  }
  if (/\p{Cc}/u.test(Object.values(headers).join())) {
    failCredentials(context, 'an "as" field holds a line break or the like. Correct the kubeconfig.');
  }
  return headers;
}
