import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Cluster, Clusters } from "@fairlead/kube";
import type { JsonObject } from "@fairlead/model";
import { expect, onTestFinished, test, vi } from "vitest";
import { configMap, exec, fairlead, scratchProject, sharedCluster, startControlPlane, tool } from "../rig/index.ts";
import { connectWith, kubeconfigOf, testProxy, withCode } from "./connect.ts";
import { httpTunnel, serve, socksTunnel } from "./tunnels.ts";

const rig = sharedCluster();
const { token } = rig;
const port = Number(new URL(rig.server).port);
const trusting = ({ server, ca }: { server: string; ca: string }) => ({
  server,
  "certificate-authority-data": btoa(ca),
});
const as = (user: JsonObject, cluster: JsonObject = {}) =>
  connectWith(kubeconfigOf({ ...trusting(rig), ...cluster }, user));

async function whoAmI(cluster: Cluster): Promise<JsonObject> {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const { status } = await cluster.create(
    { type: { ...review, plural: "selfsubjectreviews", namespaced: false } },
    review,
  );
  return (status as JsonObject).userInfo as JsonObject;
}
const nameOf = async (cluster: Cluster) => (await whoAmI(cluster)).username;

/** A plugin that prints each status in turn, and records what it was told. */
function plugin(statuses: object[], more: JsonObject = {}) {
  const { directory } = scratchProject({
    calls: "",
    "plugin.cjs": `const fs = require("fs"), file = process.env.CALLS;
      const turn = fs.readFileSync(file, "utf8").split("\\n").length - 1;
      fs.appendFileSync(file, process.env.KUBERNETES_EXEC_INFO + "\\n");
      const all = ${JSON.stringify(statuses)};
      console.log(JSON.stringify({ kind: "ExecCredential", status: all[turn] ?? all.at(-1) }));`,
  });
  const file = join(directory, "calls");
  const config = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: process.execPath,
    args: [join(directory, "plugin.cjs")],
  };
  return {
    user: { exec: { ...config, env: [{ name: "CALLS", value: file }], ...more } },
    calls: () =>
      readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
  };
}

function skipAhead(ms: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => void vi.useRealTimers());
}

test("a wrong token is an error that does not show it", async () => {
  const error = await nameOf(as({ token: "hunter2" })).catch((thrown) => thrown);
  expect(error).toMatchObject({ status: 401, ...withCode("cluster-unauthorized") });
  expect(error.message).not.toContain("hunter2");
});

test("a token file is read again after a 401, and after a minute", async () => {
  const [user, files] = [await rig.limitedUser([]), scratchProject({ token: "old" })];
  const cluster = as({ tokenFile: join(files.directory, "token") });
  await expect(nameOf(cluster)).rejects.toMatchObject({ status: 401 });
  files.write({ token: `${token}\n` });
  expect(await nameOf(cluster)).toBe("admin");
  files.write({ token: user.token });
  skipAhead(61_000);
  expect(await nameOf(cluster)).toBe(user.username);
});

test("a plugin runs once for many requests, and again after a 401 or an expiry", async () => {
  const expirationTimestamp = new Date(Date.now() + 600_000).toISOString();
  const { user, calls } = plugin([{ token: "revoked" }, { token, expirationTimestamp }, { token }], {
    provideClusterInfo: true,
  });
  const cluster = as(user, {
    extensions: [{ name: "client.authentication.k8s.io/exec", extension: { audience: "a" } }],
  });
  expect(await Promise.all(Array.from({ length: 20 }, () => nameOf(cluster)))).toEqual(Array(20).fill("admin"));
  const spec = { interactive: false, cluster: { ...trusting(rig), config: { audience: "a" } } };
  expect(calls()).toEqual(Array(2).fill({ kind: "ExecCredential", apiVersion: user.exec.apiVersion, spec }));
  skipAhead(601_000);
  await nameOf(cluster);
  expect(calls()).toHaveLength(3);
});

test("a plugin's failure is explained, without its output", async () => {
  const running = (script: string) => nameOf(as({ exec: { command: process.execPath, args: ["-e", script] } }));
  const missing = { exec: { command: "no-such-login", installHint: "Get it from your platform team." } };
  await expect(nameOf(as(missing))).rejects.toThrow(/"no-such-login" is not installed. Get it from/);
  await expect(running("console.error('session expired'); process.exit(3)")).rejects.toThrow(
    /exit 3\): session expired/,
  );
  await expect(running("console.log('hunter2')")).rejects.toThrow(/^(?!.*hunter2).*printed no ExecCredential/);
});

test("client certificates, written or from a plugin that rotates them", async () => {
  const { directory } = scratchProject();
  const issue = async (name: string) => {
    const [cert, key] = [join(directory, `${name}.crt`), join(directory, `${name}.key`)];
    const signer = name === "ca" ? [] : ["-CA", "ca.crt", "-CAkey", "ca.key"];
    const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=${name}`.split(" ");
    await exec(tool("openssl"), [...request, "-out", cert, "-keyout", key, ...signer], { cwd: directory });
    return {
      cert,
      key,
      status: { clientCertificateData: readFileSync(cert, "utf8"), clientKeyData: readFileSync(key, "utf8") },
    };
  };
  const [ca, first, second] = [await issue("ca"), await issue("first"), await issue("second")];
  const plane = await startControlPlane({ apiServerArgs: [`--client-ca-file=${ca.cert}`] });
  onTestFinished(() => plane.stop());
  const written = { "client-certificate": first.cert, "client-key-data": btoa(first.status.clientKeyData) };
  expect(await nameOf(as(written, trusting(plane)))).toBe("first");
  await expect(nameOf(as({ ...written, "client-key-data": btoa("junk") }, trusting(plane)))).rejects.toThrow(
    /client certificate/,
  );
  const expiring = { ...first.status, expirationTimestamp: new Date(Date.now() + 600_000).toISOString() };
  const cluster = as(plugin([expiring, second.status]).user, trusting(plane));
  expect(await nameOf(cluster)).toBe("first");
  skipAhead(601_000);
  expect(await nameOf(cluster)).toBe("second");
});

test("an expired OIDC token is renewed, and the new tokens are saved for kubectl", async () => {
  const user = await rig.limitedUser([]);
  const [cert, key] = ["crt", "key"].map((ending) => readFileSync(join(rig.directory, `certs/apiserver.${ending}`)));
  const forms: object[] = [];
  const server = createServer({ cert, key }, async (request, response) => {
    if (request.method === "GET") return void response.end(JSON.stringify({ token_endpoint: `${issuer}/token` }));
    forms.push(Object.fromEntries(new URLSearchParams(await text(request))));
    response.end(JSON.stringify({ id_token: user.token, refresh_token: "refresh-2" }));
  });
  const issuer: string = `https://${await serve(server)}`;
  const config = {
    "idp-issuer-url": issuer,
    "idp-certificate-authority-data": btoa(rig.ca),
    "client-id": "app",
    "id-token": `h.${btoa('{"exp":1}')}.s`,
    "refresh-token": "refresh-1",
  };
  const { directory } = scratchProject({
    config: kubeconfigOf(trusting(rig), { "auth-provider": { name: "oidc", config } }),
  });
  vi.stubEnv("KUBECONFIG", join(directory, "config"));
  const clusters = new Clusters();
  onTestFinished(() => void [clusters.close(), vi.unstubAllEnvs()]);
  expect(await nameOf(clusters.connect(undefined, {}))).toBe(user.username);
  expect(forms).toEqual([{ grant_type: "refresh_token", refresh_token: "refresh-1", client_id: "app" }]);
  const saved = JSON.parse(readFileSync(join(directory, "config"), "utf8")).users[0].user["auth-provider"].config;
  expect(saved).toEqual({ ...config, "id-token": user.token, "refresh-token": "refresh-2" });
});

test("impersonates a user, groups and extras", async () => {
  const user = {
    token,
    as: "deployer",
    "as-uid": "7",
    "as-groups": ["a", "b"],
    "as-user-extra": { "x.test/k": ["1", "2"] },
  };
  const expected = {
    username: "deployer",
    uid: "7",
    groups: ["a", "b", "system:authenticated"],
    extra: { "x.test/k": ["1", "2"] },
  };
  expect(await whoAmI(as(user))).toEqual(expected);
});

test("sends basic credentials, under the server's path prefix", async () => {
  const proxy = await testProxy({ prefix: "/k8s/clusters/c-1" });
  proxy.inject(() => ({ requestHeaders: { authorization: `Bearer ${token}` } }));
  expect(await nameOf(as({ username: "me", password: "pw" }, trusting(proxy)))).toBe("admin");
  expect(proxy.requests[0]?.headers.authorization).toBe(`Basic ${btoa("me:pw")}`);
});

test("sends no credentials over plain HTTP", async () => {
  const seen: unknown[] = [];
  const server = createHttpServer(async ({ url = "", headers }, response) => {
    seen.push(headers.authorization);
    response.end(JSON.stringify(await rig.get(url)));
  });
  const cluster = connectWith(kubeconfigOf({ server: await serve(server) }, { token }));
  expect(await cluster.capabilities.kubeVersion()).toMatch(/^v1\./);
  expect(seen).toEqual([undefined]);
});

test("verifies the server's certificate and name, once, unless told not to", async () => {
  const proxy = await testProxy();
  const untrusting = { server: proxy.server, "certificate-authority-data": undefined };
  await expect(nameOf(as({ token }, untrusting))).rejects.toThrow(/Context "test".*certificate-authority/);
  expect(proxy.counts.connections).toBe(1);
  await expect(nameOf(as({ token }, { "tls-server-name": "other.test" }))).rejects.toThrow(/other\.test/);
  expect(await nameOf(as({ token }, { "tls-server-name": "kubernetes.default" }))).toBe("admin");
  expect(await nameOf(as({ token }, { ...untrusting, "insecure-skip-tls-verify": true }))).toBe("admin");
});

test.each([httpTunnel, socksTunnel])("goes through a proxy: %o", async (startTunnel) => {
  const { url, asked } = await startTunnel(port);
  expect(await nameOf(as({ token }, { "proxy-url": url }))).toBe("admin");
  expect(asked).toEqual([`127.0.0.1:${port}`]);
});

test("the built CLI goes through a SOCKS proxy", async () => {
  const { url, asked } = await socksTunnel(port);
  const { directory } = scratchProject({
    kubeconfig: kubeconfigOf({ ...trusting(rig), "proxy-url": url }, { token }),
    "fairlead.yaml": { name: "socks", targets: { dev: {} }, steps: [{ name: "all", manifests: "all.yaml" }] },
    "all.yaml": configMap("socks"),
  });
  const { json } = await fairlead(["plan", "--json"], { cwd: directory, kubeconfig: join(directory, "kubeconfig") });
  expect(json.targets).toMatchObject([{ errors: [], changes: [{ action: "create" }] }]);
  expect(asked).toContain(`127.0.0.1:${port}`);
});

test("a proxy's refusal is reported", async () => {
  const { url } = await httpTunnel(port);
  await expect(nameOf(as({ token }, { "proxy-url": url.replace("me:", "you:") }))).rejects.toThrow(/answered 407/);
});
