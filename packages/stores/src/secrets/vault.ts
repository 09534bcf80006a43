import { fail, isObject, once, type ProviderConfig, type SecretStore, valueAt } from "@fairlead/model";
import { type Answer, encodedPath, fromEnvironment, jsonOf, refusal, send } from "../remote.ts";
import { type Access, githubIdToken, reading } from "./access.ts";

function trimmed(path: string): string {
  return path.replace(/^\/+|\/+$/g, "");
}

export function vaultStore(
  { server, path, version: engine = "v2", oidc }: ProviderConfig<"vault">,
  access: Access,
): SecretStore {
  const label = `Vault at ${server} (KV ${engine})`;
  const namespace = fromEnvironment("VAULT_NAMESPACE");
  const call = (route: string, headers: Record<string, string>, init: RequestInit): Promise<Answer> =>
    send(`${trimmed(server)}/v1/${route}`, {
      headers: { ...headers, ...(namespace && { "x-vault-namespace": namespace }) },
      // A standby server points at the active one.
      redirect: "follow",
      ...init,
    });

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
        if (answer.status === 404) return undefined;
        const data = valueAt(jsonOf(answer), engine === "v2" ? ["data", "data"] : ["data"]);
        if (answer.status !== 200 || !isObject(data)) throw refusal(answer, jsonOf(answer).errors);
        return data;
      });
    },
  };
}
