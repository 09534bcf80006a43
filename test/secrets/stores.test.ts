import { createSign, generateKeyPairSync } from "node:crypto";
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import type { SecretStoreConfig } from "@fairlead/model";
import { openSecretStore, secretResolver } from "@fairlead/stores";
import { afterEach, expect, test, vi } from "vitest";
import { rpcSignature } from "../../packages/stores/src/secrets/alicloud.ts";
import { withCode } from "../kube/connect.ts";
import { configMap, project, scratchProject } from "../rig/index.ts";
import { startServer } from "../stores/servers.ts";
import { type Answer, standIn } from "../stores/stand-in.ts";
import { expectHidden } from "./hidden.ts";

const ROOT_TOKEN = "root-token-marker";
const [server, moto] = await Promise.all([
  startServer("vault", "/v1/sys/health", (port) => ({
    args: [
      "server",
      "-dev",
      "-dev-no-store-token",
      `-dev-root-token-id=${ROOT_TOKEN}`,
      `-dev-listen-address=127.0.0.1:${port}`,
    ],
  })),
  startServer("moto_server", "/moto-api/", (port) => ({ args: ["--host=127.0.0.1", `--port=${port}`] })),
]);

afterEach(() => void vi.unstubAllEnvs());

/** With these variables, and none of a CI job's own. */
function reader(provider: SecretStoreConfig["provider"], env: Record<string, string> = {}) {
  for (const name of Object.keys(process.env))
    if (/^(ACTIONS_ID|VAULT|AZURE|ALI|VIETTEL)/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const resolve = secretResolver(() =>
    openSecretStore({ provider }, ".", { signal: new AbortController().signal, onSecret() {} }),
  );
  return async (reference: string) => (await resolve(reference))?.value;
}

const refuses = (reading: Promise<unknown>, code: string) => expect(reading).rejects.toMatchObject(withCode(code));

async function vault(path: string, body: object): Promise<void> {
  const post = async () =>
    (
      await fetch(`${server}/v1/${path}`, {
        method: "POST",
        headers: { "x-vault-token": ROOT_TOKEN },
        body: JSON.stringify(body),
      })
    ).ok;
  // A new mount takes a moment to be ready.
  await expect.poll(post).toBe(true);
}

/** GitHub's token service. Resolves to the variables that a job with `id-token: write` has. */
async function githubOidc(tokenFor: (audience: string | null) => string) {
  const url = await standIn(({ url, headers }) =>
    headers.authorization === "Bearer job-token" ? [200, { value: tokenFor(url.searchParams.get("audience")) }] : [401],
  );
  return { ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/token?api-version=2.0`, ACTIONS_ID_TOKEN_REQUEST_TOKEN: "job-token" };
}

test("Vault KV v2: versions, properties, and what is missing or deleted", async () => {
  for (const password of ["one", "two", "three"]) {
    await vault("secret/data/team/my db", {
      data: { password, "tls.crt": "cert", port: 5432, nested: { list: ["a", "b"] } },
    });
  }
  await vault("secret/delete/team/my db", { versions: [2] });
  const read = reader({ vault: { server, path: "secret" } }, { VAULT_TOKEN: ROOT_TOKEN });
  const properties = ["password", "password?version=1", "tls.crt", "port", "nested.list.1", "nested"];
  expect(await Promise.all(properties.map((property) => read(`ref://team/my%20db/${property}`)))).toEqual([
    "three",
    "one",
    "cert",
    "5432",
    "b",
    '{"list":["a","b"]}',
  ]);
  for (const missing of ["team/my%20db/password?version=2", "team/my%20db/constructor", "team/other/password"])
    await refuses(read(`ref://${missing}`), "secret-missing");
  expect(
    await reader({ vault: { server } }, { VAULT_SERVER_TOKEN: ROOT_TOKEN })("ref://secret/team/my%20db/"),
  ).toContain('"password":"three"');
  await refuses(reader({ vault: { server } }, { VAULT_TOKEN: "wrong" })("ref://secret/team/x"), "secret-store-failed");
  await refuses(reader({ vault: { server } })("ref://secret/team/x"), "secret-store-credentials");
});

test("Vault KV v1", async () => {
  await vault("sys/mounts/old", { type: "kv" });
  await vault("old/db", { password: "v1-value" });
  const read = reader({ vault: { server, path: "old", version: "v1" } }, { VAULT_TOKEN: ROOT_TOKEN });
  expect(await read("ref://db/password")).toBe("v1-value");
  await refuses(read("ref://db/password?version=1"), "bad-reference");
});

test("Vault says why a mount or a KV version is wrong", async () => {
  const read = (config) => reader({ vault: { server, ...config } }, { VAULT_TOKEN: ROOT_TOKEN })("ref://db/password");
  await expect(read({ path: "secrets" })).rejects.toThrow("no handler for route");
  await expect(read({ path: "secret", version: "v1" })).rejects.toThrow("versioned K/V");
});

test("a Vault standby is waited for, and followed to the active server", async () => {
  await vault("secret/data/behind", { data: { password: "active" } });
  let asked = 0;
  const standby = await standIn(({ url }) =>
    asked++ === 0
      ? [412, { errors: ["required index state not present"] }]
      : [307, "", { location: server + url.pathname }],
  );
  const read = reader({ vault: { server: standby, path: "secret" } }, { VAULT_TOKEN: ROOT_TOKEN });
  expect(await read("ref://behind/password")).toBe("active");
});

test("the CLI logs in to Vault with the job's OIDC token", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  await vault("secret/data/shop", { data: { url: "oidc-marker" } });
  await vault("sys/auth/github", { type: "jwt" });
  await vault("auth/github/config", { jwt_validation_pubkeys: [publicKey.export({ type: "spki", format: "pem" })] });
  await vault("sys/policies/acl/shop", { policy: 'path "secret/data/shop" { capabilities = ["read"] }' });
  await vault("auth/github/role/deploy", {
    role_type: "jwt",
    user_claim: "sub",
    bound_audiences: ["vault"],
    token_policies: ["shop"],
  });
  const env = await githubOidc((aud) => {
    const now = Math.floor(Date.now() / 1000);
    const claims = { aud, sub: "repo:acme/shop", iat: now, nbf: now, exp: now + 300 };
    const text = [{ alg: "RS256", typ: "JWT" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${text}.${createSign("sha256").update(text).sign(privateKey, "base64url")}`;
  });
  const provider = { vault: { server, path: "secret", oidc: { role: "deploy", path: "github", audience: "vault" } } };
  const shop = project([configMap("a", { url: "ref://shop/url" })], {
    config: { targets: { main: { workspace: "prod" } } },
    files: { "workspaces/prod.yaml": { secretStore: { provider } } },
  });
  const applied = await shop.cli(["apply", "--yes"], { env });
  expect(applied.code, applied.stderr).toBe(0);
  expectHidden(applied, "oidc-marker");
  expect((await shop.live(configMap("a"))).data.url).toBe("oidc-marker");
  await expect(reader(provider, env)("ref://other/url")).rejects.toThrow(/403.*permission denied/);
});

test("AWS Secrets Manager: stages, version ids, properties and bytes, also through the CLI", async () => {
  const aws = { region: "eu-west-1", endpoint: moto };
  const env = { AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test" };
  const read = reader({ aws }, env);
  const client = new SecretsManagerClient(aws);
  const { VersionId } = await client.send(
    new CreateSecretCommand({ Name: "prod/db", SecretString: '{"password":"one"}' }),
  );
  await client.send(new PutSecretValueCommand({ SecretId: "prod/db", SecretString: '{"password":"two"}' }));
  const bytes = Buffer.from([0xff, 0, 0xfe, 1, 2, 3]);
  await client.send(new CreateSecretCommand({ Name: "keystore", SecretBinary: bytes }));
  const endings = ["password", "password?version=AWSPREVIOUS", `password?version=uuid/${VersionId}`, ""];
  expect(await Promise.all(endings.map((end) => read(`ref://prod/db/${end}`)))).toEqual([
    "two",
    "one",
    "one",
    '{"password":"two"}',
  ]);
  await refuses(read("ref://absent"), "secret-missing");

  const store = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, stringData: { jks: "ref://keystore" } };
  const shop = project([store], {
    config: { targets: { main: { workspace: "prod" } } },
    files: { "workspaces/prod.yaml": { secretStore: { provider: { aws } } } },
  });
  expect(await shop.cli(["apply", "--yes"], { env })).toMatchObject({ code: 0 });
  expect((await shop.live(store)).data.jks).toBe(bytes.toString("base64"));
  expect((await shop.set(configMap("b", { jks: "ref://keystore" })).run("plan")).errors).toMatchObject([
    { code: "binary-secret" },
  ]);
});

test.each([
  ["PublicCloud", "vault.azure.net"],
  ["USGovernmentCloud", "vault.usgovcloudapi.net"],
  ["ChinaCloud", "vault.azure.cn"],
  ["GermanCloud", "vault.microsoftazure.de"],
] as const)("Azure Key Vault in %s (a stand-in)", async (environmentType, host) => {
  const objects: Record<string, object> = {
    "/secrets/db/": { value: '{"password":"new"}' },
    "/secrets/db/4387e9f3": { value: "old" },
    "/certificates/tls/": { cer: Buffer.from([0x30, 0x82]).toString("base64") },
    "/keys/signing/": { key: { kty: "RSA", n: "modulus" } },
  };
  const vaultUrl = await standIn(({ url, headers, body }): Answer => {
    if (url.pathname === "/tenant/oauth2/v2.0/token") {
      const form = Object.fromEntries(new URLSearchParams(body.toString()));
      const proven =
        form.client_secret === "client-secret" || form.client_assertion?.startsWith("for api://AzureADTokenExchange");
      const valid =
        proven &&
        form.client_id === "client" &&
        form.grant_type === "client_credentials" &&
        form.scope === `https://${host}/.default`;
      return valid
        ? [200, { access_token: "access" }]
        : [401, { error: "invalid_client", error_description: "AADSTS7000215" }];
    }
    if (headers.authorization !== "Bearer access" || !url.searchParams.has("api-version")) return [401];
    return objects[url.pathname] ? [200, objects[url.pathname]] : [404, { error: { code: "SecretNotFound" } }];
  });
  const azure = { vaultUrl, tenantId: "tenant", environmentType };
  const env = { AZURE_AUTHORITY_HOST: vaultUrl, AZURE_CLIENT_ID: "client" };
  const read = reader({ azure }, { ...env, AZURE_CLIENT_SECRET: "client-secret" });
  const references = ["db/password", "secret/db/?version=4387e9f3", "cert/tls/", "key/signing/n"];
  expect(await Promise.all(references.map((reference) => read(`ref://${reference}`)))).toEqual([
    "new",
    "old",
    Buffer.from([0x30, 0x82]),
    "modulus",
  ]);
  await refuses(read("ref://absent"), "secret-missing");
  expect(
    await reader({ azure }, { ...env, ...(await githubOidc((audience) => `for ${audience}`)) })("ref://db/password"),
  ).toBe("new");
  await expect(reader({ azure }, { ...env, AZURE_CLIENT_SECRET: "wrong" })("ref://db")).rejects.toThrow(
    /AADSTS7000215/,
  );
});

test("Alicloud Secrets Manager (a stand-in), through throttling", async () => {
  let requests = 0;
  const endpoint = await standIn(({ method, body }): Answer => {
    const [query = "", signature = ""] = body.toString().split("&Signature=");
    const {
      Action,
      SecretName,
      VersionId,
      VersionStage = "ACSCurrent",
    } = Object.fromEntries(new URLSearchParams(query));
    if (decodeURIComponent(signature) !== rpcSignature(method, query, "key-secret"))
      return [400, { Code: "IncompleteSignature" }];
    if (requests++ === 0) return [400, { Code: "Rejected.Throttling" }];
    if (SecretName === "rotated") return [200, { SecretData: "current", VersionId: "v9" }];
    if (Action !== "GetSecretValue" || SecretName !== "db") return [404, { Code: "Forbidden.ResourceNotFound" }];
    return [
      200,
      { SecretData: JSON.stringify({ version: VersionId ?? VersionStage }), SecretDataType: "text", VersionId },
    ];
  });
  const alicloud = { region: "cn-beijing", endpoint };
  const read = reader({ alicloud }, { ALICLOUD_ACCESS_KEY: "key", ALICLOUD_SECRET_KEY: "key-secret" });
  expect(
    await Promise.all(
      ["", "?version=ACSPrevious", "?version=uuid/v1"].map((query) => read(`ref://db/version${query}`)),
    ),
  ).toEqual(["ACSCurrent", "ACSPrevious", "v1"]);
  await refuses(read("ref://rotated?version=uuid/v1"), "bad-reference");
  await refuses(read("ref://absent"), "secret-missing");
  await refuses(
    reader({ alicloud }, { ALICLOUD_ACCESS_KEY: "key", ALICLOUD_SECRET_KEY: "wrong" })("ref://db"),
    "secret-store-failed",
  );
  // As @alicloud/pop-core 1.8 signs it.
  expect(
    rpcSignature(
      "POST",
      "AccessKeyId=id&Action=GetSecretValue&Format=JSON&SecretName=a%2Fb%20%2Ac&SignatureMethod=HMAC-SHA1&SignatureNonce=0de9669be8ae1d7c71bd0cdacc9990eb&SignatureVersion=1.0&Timestamp=2027-01-02T16%3A25%3A21Z&Version=2016-01-20",
      "secret",
    ),
  ).toBe("Wx0C21qKeSMN6E44ak7J+0QsfO8=");
});

test("ViettelCloud Secrets Manager (a stand-in) finds the exact name on any page", async () => {
  const names = ["db-old", "db-test", "db"];
  const url = await standIn(({ url, headers }): Answer => {
    if (headers.authorization !== "Token user-token" || headers["project-id"] !== "project")
      return [401, { detail: "Invalid token." }];
    const id = /^\/api\/secret-manager\/secrets\/(\d)\/$/.exec(url.pathname)?.[1];
    if (id) return [200, { id, secret: { password: `of ${names[Number(id)]}` } }];
    const matches = names
      .map((name, id) => ({ id, name }))
      .filter(({ name }) => name.includes(url.searchParams.get("name") ?? ""));
    const end = Number(url.searchParams.get("page") ?? 1) * 2;
    return [
      200,
      { count: matches.length, next: end < matches.length ? "next" : null, results: matches.slice(end - 2, end) },
    ];
  });
  const viettelcloud = { cmpURL: `${url}/api/`, projectID: "project" };
  const read = reader({ viettelcloud }, { VIETTEL_CLOUD_USER_TOKEN: "user-token" });
  expect(await read("ref://db/password")).toBe("of db");
  await refuses(read("ref://d/password"), "secret-missing");
  const env = {
    VIETTEL_CLOUD_USER_TOKEN: "user-token",
    VIETTEL_CLOUD_CMP_URL: `${url}/api`,
    VIETTEL_CLOUD_PROJECT_ID: "project",
  };
  expect(await reader({ viettelcloud: {} }, env)("ref://db/password")).toBe("of db");
  await refuses(
    reader({ viettelcloud }, { VIETTEL_CLOUD_USER_TOKEN: "wrong" })("ref://db/password"),
    "secret-store-failed",
  );
});

test("AWS Secrets Manager is asked with the keys of `profile`", async () => {
  const endpoint = await standIn(({ headers }) => [
    200,
    { SecretString: /Credential=(\w+)/.exec(headers.authorization)[1] },
  ]);
  const keys = ["default", "audit"].map((name) => `[${name}]\naws_access_key_id=${name}\naws_secret_access_key=x\n`);
  const file = `${scratchProject({ keys: keys.join("") }).directory}/keys`;
  const env = { AWS_SHARED_CREDENTIALS_FILE: file, AWS_CONFIG_FILE: `${file}-none` };
  expect(await reader({ aws: { region: "eu-west-1", profile: "audit", endpoint } }, env)("ref://who")).toBe("audit");
});
