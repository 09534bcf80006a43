import { rmSync } from "node:fs";
import { devNull } from "node:os";
import type { BackendConfig } from "@fairlead/model";
import { openBackend } from "@fairlead/stores";
import { generateX25519Identity } from "age-encryption";
import { afterAll, describe, expect, test } from "vitest";
import { connectTo, testProxy } from "../kube/connect.ts";
import {
  actions,
  builtCli,
  codes,
  configMap,
  oldestTool,
  project,
  readFiles,
  scratchProject,
  secret,
  tool,
} from "../rig/index.ts";
import { lockOf, releaseLocks } from "./conformance.ts";
import { startOss } from "./oss-stand-in.ts";
import { startMinio } from "./servers.ts";

afterAll(releaseLocks);

delete process.env.FAIRLEAD_BACKEND_KEY;
const [s3, oss] = await Promise.all([startMinio(), startOss()]);
const local = (path: string, namespace?: string) => ({ backend: { type: "local", configs: { path, namespace } } });

describe.concurrent("backends outside the cluster", () => {
  test("history moves through all four, and a switch without a move is refused", async () => {
    const shop = project([configMap("a"), configMap("b")]);
    await shop.apply();
    await shop.set(configMap("a"), configMap("b"), configMap("c")).apply();
    shop.set(configMap("a"));
    const backends = [
      local(".releases"),
      { backend: { type: "s3", configs: { ...s3, prefix: "team" } } },
      { backend: { type: "oss", configs: oss } },
      { backend: { type: "kubernetes", configs: { namespace: `${shop.name}-releases` } } },
      {},
    ];
    for (const [index, backend] of backends.entries()) {
      const refused = await shop.configure(backend).run("apply");
      expect(refused.errors).toMatchObject([
        { code: "backend-changed", message: expect.stringContaining("fairlead migrate") },
      ]);
      // The built CLI must be able to load the S3 client.
      const moved =
        index === 1 ? (await shop.cli(["migrate", "--yes", "--json"])).json.targets[0] : await shop.run("migrate");
      expect(moved).toMatchObject({ status: "succeeded", revision: 2, errors: [] });
      expect(actions(await shop.plan())).toEqual(["delete ConfigMap/b", "delete ConfigMap/c"]);
    }
    expect((await shop.run("migrate")).status).toBe("skipped");
    expect(actions(await shop.must("rollback"))).toEqual(["delete ConfigMap/c"]);
  });

  test("records are encrypted with a key that needs no set-up, and a lost key or folder is an error", async () => {
    const { directory } = scratchProject();
    const shop = project([secret("login", { password: "stored-marker" })]);
    const namespace = `${shop.name}-keys`;
    await shop.configure(local(directory, namespace)).apply();
    const records = Object.entries(readFiles(directory)).filter(([name]) => /\/(ledger|spec)/.test(name));
    expect(records.length).toBeGreaterThan(1);
    for (const [, content] of records) expect(content.toString()).toMatch(/^age-encryption\.org\/v1\n/);

    const key = await shop.cluster.get(`/api/v1/namespaces/${namespace}/secrets/fairlead-backend-key`);
    await shop.cluster.kubectl(["--namespace", namespace, "delete", "secret", "fairlead-backend-key"]);
    expect(codes(await shop.run("apply"))).toEqual(["backend-key-missing"]);
    const [saved, other] = [Buffer.from(key.data.text, "base64").toString(), await generateX25519Identity()];
    const runs = [`# rotated\r\n${other}\r\n${saved}\r\n`, other, "not a key"].map(async (FAIRLEAD_BACKEND_KEY) => {
      const { json } = await shop.cli(["releases", "--json"], { kubeconfig: devNull, env: { FAIRLEAD_BACKEND_KEY } });
      return json.targets[0];
    });
    expect(await Promise.all(runs)).toMatchObject([
      { releases: [{ revision: 1, phase: "succeeded" }] },
      { errors: [{ code: "backend-key-wrong" }] },
      { errors: [{ code: "backend-key-invalid" }] },
    ]);
    rmSync(directory, { recursive: true });
    expect(codes(await shop.run("apply"))).toEqual(["history-lost"]);
  });

  test("--from names a backend that the cluster has no note of, and two histories are never merged", async () => {
    const [one, two] = [scratchProject().directory, scratchProject().directory];
    const shop = project([configMap("a")], { config: local(one) });
    const forget = async (): Promise<void> => {
      const names = await shop.cluster.kubectl(["--namespace=fairlead-system", "get", "secrets", "--output=name"]);
      await shop.cluster.kubectl([
        "--namespace=fairlead-system",
        "delete",
        ...names.split("\n").filter((name) => name.includes(shop.name)),
      ]);
    };
    await shop.apply();
    await forget();
    await shop.configure(local(two)).apply();
    const migrateFrom = { type: "local", configs: { path: one } } as const;
    expect(codes(await shop.run("migrate", { migrateFrom }))).toEqual(["ambiguous-history"]);
    rmSync(two, { recursive: true });
    const moved = await shop.cli(["migrate", "--yes", "--from", `{type: local, configs: {path: ${one}}}`]);
    expect(moved).toMatchObject({ code: 0, stdout: expect.stringContaining("1 release moved") });
    expect((await shop.apply()).revision).toBe(1);
  });

  test("a run that planned before the releases moved does not start a history in the old place", async () => {
    const shop = project([configMap("a")]);
    await shop.apply();
    const confirm = async () => (await shop.configure(local(".releases")).run("migrate")).status === "succeeded";
    expect(codes(await shop.set(configMap("b")).run("apply", { confirm }))).toEqual(["backend-changed"]);
  });

  test.each<[string, [string, ...string[]]]>([
    ["Node 20", [oldestTool("node"), builtCli]],
    ["Bun", [tool("bun"), builtCli]],
    ["Deno", [tool("deno"), "run", "--allow-all", builtCli]],
  ])("the S3 client and the encryption work on %s", async (_, command) => {
    const shop = project([configMap("a")], { config: { backend: { type: "s3", configs: s3 } } });
    const { code, stderr } = await shop.cli(["apply", "--yes"], { command });
    expect(code, stderr).toBe(0);
    expect((await shop.must("releases")).releases).toMatchObject([{ phase: "succeeded" }]);
  });

  test("an untrusted checkout cannot choose where files are written", async () => {
    const { directory } = scratchProject();
    expect(
      codes(await project([configMap("a")], { config: local(directory) }).run("apply", { untrusted: true })),
    ).toEqual(["untrusted"]);
    expect(readFiles(directory)).toEqual({});
  });
});

test("a move that is cut short at any write to the cluster loses nothing, and carries the blobs along", async () => {
  const shop = project([configMap("a")]);
  await shop.apply();
  const target = { project: shop.name, target: "main" };
  const cluster = connectTo(shop.cluster);
  const at = (config: BackendConfig) =>
    openBackend(config, target, { cluster: () => cluster, directory: shop.directory, buckets: new Map() });
  const lock = await lockOf(at({ type: "kubernetes" }));
  await lock.writeBlob("state", "kept");
  await lock.release();

  const backend = { type: "local", configs: { path: ".releases" } } as const;
  const proxy = await testProxy();
  shop.configure({ backend }).kubeconfig = proxy.kubeconfig;
  const refused = new Set<string>();
  proxy.inject(({ write, method, path }) => {
    const isNew = write && path.includes("/secrets") && refused.size < refused.add(`${method} ${path}`).size;
    return isNew ? { status: 400 } : undefined;
  });
  let attempts = 1;
  while ((await shop.run("migrate")).status === "failed" && attempts < 10) attempts++;
  expect(attempts).toBeGreaterThan(2);
  expect(await at({ type: "kubernetes" }).readLedger()).toBeUndefined();
  expect(await at(backend).readBlob("state")).toBe("kept");
  expect(await shop.apply()).toMatchObject({ revision: 1, changes: [] });
});
