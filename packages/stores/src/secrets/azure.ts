import { fail, isObject, once, type ProviderConfig, readText, type SecretStore, valueAt } from "@fairlead/model";
import { fromEnvironment, jsonOf, refusal, send } from "../remote.ts";
import { type Access, credential, githubIdToken, reading, requiredVariable } from "./access.ts";

const CLOUDS = {
  PublicCloud: { authority: "https://login.microsoftonline.com", resource: "https://vault.azure.net", audience: "" },
  USGovernmentCloud: {
    authority: "https://login.microsoftonline.us",
    resource: "https://vault.usgovcloudapi.net",
    audience: "USGov",
  },
  ChinaCloud: { authority: "https://login.chinacloudapi.cn", resource: "https://vault.azure.cn", audience: "China" },
  GermanCloud: {
    authority: "https://login.microsoftonline.de",
    resource: "https://vault.microsoftazure.de",
    audience: "",
  },
};

/** By a name's prefix: the collection, and the field of its answer that holds the value. */
const KINDS = { secret: ["secrets", "value"], cert: ["certificates", "cer"], key: ["keys", "key"] } as const;

function joined(base: string, path: string): string {
  return `${base.replace(/\/+$/, "")}/${path}`;
}

export function azureStore(
  { vaultUrl, tenantId, environmentType = "PublicCloud" }: ProviderConfig<"azure">,
  access: Access,
): SecretStore {
  const label = `Azure Key Vault at ${vaultUrl}`;
  const { authority, resource, audience } = CLOUDS[environmentType];

  const proof = async (): Promise<Record<string, string>> => {
    const file = fromEnvironment("AZURE_FEDERATED_TOKEN_FILE");
    const federated = async (): Promise<string | undefined> =>
      file ? readText(file).trim() : githubIdToken(`api://AzureADTokenExchange${audience}`, access);
    const assertion = fromEnvironment("AZURE_CLIENT_SECRET") ? undefined : await federated();
    if (!assertion) return { client_secret: credential(label, access, "AZURE_CLIENT_SECRET") };
    access.onSecret(assertion);
    return {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: assertion,
    };
  };
  const token = once(async () => {
    const client = { client_id: requiredVariable(label, "AZURE_CLIENT_ID"), ...(await proof()) };
    const body = new URLSearchParams({ grant_type: "client_credentials", scope: `${resource}/.default`, ...client });
    const url = joined(
      fromEnvironment("AZURE_AUTHORITY_HOST") ?? authority,
      `${encodeURIComponent(tenantId)}/oauth2/v2.0/token`,
    );
    return reading(label, access, async (signal) => {
      const answer = await send(url, { method: "POST", body, signal });
      const { access_token: issued, error_description: reason } = jsonOf(answer);
      if (typeof issued !== "string") throw refusal(answer, reason);
      access.onSecret(issued);
      return issued;
    });
  });

  return {
    label,
    async read(name, version = "") {
      const [, kind = "secret", object] = /^(?:(secret|cert|key)\/)?([A-Za-z\d-]+)$/.exec(name) ?? [];
      if (!object)
        fail("bad-reference", `${name} is no name in ${label}. Write NAME, secret/NAME, cert/NAME or key/NAME.`);
      const [collection, field] = KINDS[kind as keyof typeof KINDS];
      const url = joined(vaultUrl, `${collection}/${object}/${encodeURIComponent(version)}?api-version=7.4`);
      const headers = { authorization: `Bearer ${await token()}` };
      return reading(label, access, async (signal) => {
        const answer = await send(url, { headers, signal });
        if (answer.status === 404) return undefined;
        const value = jsonOf(answer)[field];
        if (typeof value === "string") return kind === "cert" ? Buffer.from(value, "base64") : value;
        if (isObject(value)) return value;
        throw refusal(answer, valueAt(jsonOf(answer), ["error", "message"]));
      });
    },
  };
}
