import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { selectContext } from "./context.ts";
import { loadKubeconfig } from "./kubeconfig.ts";

const folder = mkdtempSync(join(tmpdir(), "kubeconfig-"));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, content: string | Buffer): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const config = (server: string, more = "") => `
current-context: ${server}
clusters: [{name: c, cluster: {server: "https://${server}.test/", certificate-authority: ca.crt}}]
contexts: [{name: ${server}, context: {cluster: c, user: u, namespace: ns-${server}}}]
${more}`;
const USERS = "users: [{name: u, user: {tokenFile: ../token, exec: {command: ./bin/login}}}]";

test("the first file wins, missing and empty ones are skipped, and paths are relative to their own file", () => {
  const files = [
    join(folder, "missing"),
    write("empty", ""),
    write("a/config", config("a")),
    write("b/config", config("b", USERS)),
  ];
  const merged = loadKubeconfig(undefined, { KUBECONFIG: files.join(delimiter) });
  const [a, b] = [selectContext(merged, undefined), selectContext(merged, "b")];
  expect([a.namespace, b.namespace, b.url.host]).toEqual(["ns-a", "ns-b", "a.test"]);
  expect(a.key).toBe(b.key);
  expect(a.cluster.caFile).toBe(join(folder, "a/ca.crt"));
  expect(a.user.fields).toEqual({ tokenFile: join(folder, "token"), exec: { command: join(folder, "b/bin/login") } });
});

test("the home folder's file is the default, as PowerShell saves it too", () => {
  write("home/.kube/config", Buffer.from(`\ufeff${config("home", USERS).replaceAll("\n", "\r\n")}`, "utf16le"));
  expect(selectContext(loadKubeconfig(undefined, { HOME: join(folder, "home") }), undefined).name).toBe("home");
});

test("a Pod's service account is used when no context is current, but never for a named one", () => {
  const tokenFile = write("account/token", "t");
  write("account/namespace", "team\n");
  const env = { HOME: folder, KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "6443" };
  const inPod = loadKubeconfig(undefined, env, dirname(tokenFile));
  const context = selectContext(inPod, undefined);
  expect([context.url.origin, context.namespace, context.user.fields]).toEqual([
    "https://[::1]:6443",
    "team",
    { tokenFile },
  ]);
  expect(() => selectContext(inPod, "prod")).toThrow(/no context "prod"/);
});

test("says what is missing, and has no default server", () => {
  expect(() => selectContext(loadKubeconfig(undefined, { HOME: folder }), undefined)).toThrow(
    /No cluster is configured/,
  );
  expect(() => selectContext(loadKubeconfig(config("prod-eu")), "prod")).toThrow(/Did you mean one of: prod-eu\?/);
  expect(() => selectContext(loadKubeconfig(config("a")), "a")).toThrow(/needs user "u"/);
  expect(() => selectContext(loadKubeconfig("contexts: [{name: a, context: {cluster: x}}]"), "a")).toThrow(
    /cluster "x"/,
  );
});

test.each([
  "c2VjcmV0",
  "users: [{name: u, user: {token: c2VjcmV0}",
  "users:\n- token: *c2VjcmV0",
  "token: !c2VjcmV0 [a",
])("a malformed kubeconfig is not quoted: %j", (text) => {
  expect(() => loadKubeconfig(text)).toThrow(/^(?!.*c2VjcmV0).*kubeconfig/s);
});
