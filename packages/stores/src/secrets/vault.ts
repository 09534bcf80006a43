import { fail, isObject, once, type ProviderConfig, type SecretStore, valueAt } from "@fairlead/model";
import { type Answer, encodedPath, fromEnvironment, jsonOf, RemoteError, refusal, send } from "../remote.ts";
import { type Access, githubIdToken, reading } from "./access.ts";

const REDIRECTS = [301, 302, 307];

function trimmed(path: string): string {
  return path.replace(/^\/+|\/+$/g, "");
}

/** A standby server points at the active one, which is sent the token too. */
function activeServer(answer: Answer, from: string): string {
  const location = answer.headers.get("location") ?? "";
  const to = URL.canParse(location, from) ? new URL(location, from) : undefined;
  if (to && ["https:", new URL(from).protocol].includes(to.protocol)) return to.href;
  throw refusal(answer, "it redirects to an address with no TLS; correct its api_addr");
}

export function vaultStore(
  { server, path, version: engine = "v2", oidc }: ProviderConfig<"vault">,
  access: Access,
): SecretStore {
  const label = `Vault at ${server} (KV ${engine})`;
  const namespace = fromEnvironment("VAULT_NAMESPACE");
  const call = async (route: string, own: Record<string, string>, init: RequestInit): Promise<Answer> => {
    const url = `${trimmed(server)}/v1/${route}`;
    // A Vault proxy can be set to refuse a request without the first.
    const headers = { "x-vault-request": "true", ...own, ...(namespace && { "x-vault-namespace": namespace }) };
    const first = await send(url, { headers, ...init });
    const answer = REDIRECTS.includes(first.status)
      ? await send(activeServer(first, url), { headers, ...init })
      : first;
    // A replica that has not yet seen the login.
    if (answer.status === 412) throw new RemoteError(503, `412: ${jsonOf(answer).errors}`);
    return answer;
  };

  const logIn = async ({
    role,
    path: mount = "jwt",
    audience,
  }: NonNullable<typeof oidc>): Promise<string | undefined> => {
    const jwt = await githubIdToken(audience, access);
    if (!jwt) return undefined;
    return reading(`${label} as the role ${role}`, access, async (signal) => {
      const body = JSON.stringify({ role, jwt });
      const answer = await call(`auth/${encodedPath(trimmed(mount))}/login`, {}, { method: "POST", body, signal });
      const issued = valueAt(jsonOf(answer), ["auth", "client_token"]);
      if (typeof issued !== "string") throw refusal(answer, jsonOf(answer).errors);
      return issued;
    });
  };
  const token = once(async () => {
    const how = oidc ? "Give the job `id-token: write`, or set VAULT_TOKEN," : "Set VAULT_TOKEN, or configure oidc,";
    const found =
      (oidc && (await logIn(oidc))) ??
      fromEnvironment("VAULT_SERVER_TOKEN", "VAULT_TOKEN") ??
      fail("secret-store-credentials", `${how} to read secrets from ${label}.`);
    access.onSecret(found);
    return found;
  });

  return {
    label,
    async read(name, version) {
      if (version && engine === "v1")
        fail("bad-reference", `${label} keeps no versions. Remove ?version= from ${name}.`);
      const [first = "", ...rest] = name.split("/");
      const [mount, key] = path ? [trimmed(path), name] : [first, rest.join("/")];
      if (!key)
        fail("bad-reference", `${name} names only a mount of ${label}. Write ref://MOUNT/NAME/PROPERTY, or set path.`);
      const route = encodedPath(engine === "v2" ? `${mount}/data/${key}` : `${mount}/${key}`);
      const query = version ? `?version=${encodeURIComponent(version)}` : "";
      const headers = { "x-vault-token": await token() };
      return reading(label, access, async (signal) => {
        const answer = await call(route + query, headers, { signal });
        const { errors, warnings } = jsonOf(answer);
        const reason = [errors ?? [], warnings ?? []].flat().join(" ");
        // A wrong mount or KV version is a 404 too, but with a reason.
        if (answer.status === 404 && !reason) return undefined;
        const data = valueAt(jsonOf(answer), engine === "v2" ? ["data", "data"] : ["data"]);
        if (answer.status !== 200 || !isObject(data)) throw refusal(answer, reason);
        return data;
      });
    },
  };
}
