import { join } from "node:path";
import type { BackendConfig } from "@fairlead/model";
import { openBackend } from "@fairlead/stores";
import { generateX25519Identity } from "age-encryption";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import type { Bucket } from "../../packages/stores/src/backends/bucket.ts";
import { BucketStore } from "../../packages/stores/src/backends/bucket-store.ts";
import { ageCipher } from "../../packages/stores/src/backends/cipher.ts";
import { localBucket } from "../../packages/stores/src/backends/local.ts";
import { ossAuthorization, ossBucket } from "../../packages/stores/src/backends/oss.ts";
import { s3Bucket } from "../../packages/stores/src/backends/s3.ts";
import { withCode } from "../kube/connect.ts";
import { scratchProject, uniqueName } from "../rig/index.ts";
import { conformance, ledgerOf, lockOf, releaseLocks } from "./conformance.ts";
import { startOss } from "./oss-stand-in.ts";
import { startMinio } from "./servers.ts";
import { standIn } from "./stand-in.ts";

afterAll(releaseLocks);

process.env.FAIRLEAD_BACKEND_KEY = await generateX25519Identity();
const [s3, oss] = await Promise.all([startMinio(), startOss()]);
const target = { project: "shop", target: "prod" };
const noCluster = (): never => expect.unreachable("the cluster is not needed");
const cipher = ageCipher(noCluster);
const open = (config: BackendConfig) =>
  openBackend(config, target, { cluster: noCluster, directory: ".", buckets: new Map() });

function bucketTests(bucket: Bucket): void {
  conformance(async () => {
    const prefix = `team a+b/${uniqueName()}`;
    return (ref) => new BucketStore(bucket, prefix, ref, cipher);
  });

  test("of racing writes one lands, and a write to a version long gone does not", async () => {
    const store = new BucketStore(bucket, uniqueName(), target, cipher);
    const put = (text: string, expected?: string) => store.put("ledger", Buffer.from(text), expected);
    const [first, ...others] = (await Promise.all(["a", "b", "c", "d"].map((text) => put(text)))).filter(Boolean);
    expect([typeof first, others]).toEqual(["string", []]);
    let version = first;
    for (const text of ["e", "f", "last"]) version = await put(text, version);
    expect([await put("late", first), await put("late")]).toEqual([undefined, undefined]);
    expect(await store.get("ledger")).toEqual({ data: Buffer.from("last"), version });
  });

  test("a lease ages by the store's clock", async () => {
    const store = new BucketStore(bucket, uniqueName(), target, cipher);
    await store.putLease({ holder: "dead", ttlMs: 60_000 }, undefined);
    await expect.poll(async () => (await store.getLease())?.ageMs).toBeGreaterThan(0);
    expect((await store.getLease())?.ageMs).toBeLessThan(60_000);
  });
}

// Side by side, since most of their time is spent waiting for leases to lapse.
describe.concurrent.each<[string, Bucket]>([
  ["local", localBucket(scratchProject().directory)],
  ["s3", s3Bucket(s3)],
  ["oss", ossBucket(oss)],
])("%s", (_, bucket) => {
  describe("conformance", { concurrent: false }, () => bucketTests(bucket));
});

test("a place that cannot be read is an error, never an empty history", async () => {
  const { directory } = scratchProject({ file: "text" });
  const page = await standIn(() => [200, "<html><body>Sign in</body></html>"]);
  const cutShort = await standIn(() => [200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"]);
  const changes = [{ bucket: "missing" }, { accessKeySecret: "wrong" }, { endpoint: page }, { endpoint: cutShort }];
  const broken: BackendConfig[] = [
    { type: "local", configs: { path: join(directory, "file") } },
    ...changes.flatMap((change): BackendConfig[] => [
      { type: "s3", configs: { ...s3, ...change } },
      { type: "oss", configs: { ...oss, ...change } },
    ]),
  ];
  for (const config of broken)
    await expect(open(config).readLedger(), JSON.stringify(config)).rejects.toMatchObject(withCode("backend-failed"));
});

test.each([
  ["s3", 400, "RequestTimeout"],
  ["s3", 409, "ConditionalRequestConflict"],
  ["s3", 403, "RequestTimeTooSkewed"],
  ["oss", 400, "RequestTimeout"],
])("%s is asked again after %d %s", async (type, status, code) => {
  let asked = 0;
  const date = new Date(Date.now() + (code === "RequestTimeTooSkewed" ? 3_600_000 : 0)).toUTCString();
  const endpoint = await standIn(() =>
    asked++ === 0
      ? [status, `<Error><Code>${code}</Code><Message>Again</Message></Error>`, { date }]
      : [200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"],
  );
  const bucket = type === "s3" ? s3Bucket({ ...s3, endpoint }) : ossBucket({ ...oss, endpoint });
  expect(await new BucketStore(bucket, "", target, cipher).list()).toEqual([]);
});

test("a write to S3 has the checksum that Object Lock asks for", async () => {
  const endpoint = await standIn(({ headers }) => [headers["content-md5"] === "DMF1ucDxtqgxw5niaXcmYQ==" ? 200 : 400]);
  expect(await s3Bucket({ ...s3, endpoint }).create("a", Buffer.from("a"), new AbortController().signal)).toBe(true);
});

test("a bucket that ignores the condition is refused before anything is stored", async () => {
  const backend = open({ type: "oss", configs: { ...oss, bucket: "versioned" } });
  await expect(lockOf(backend)).rejects.toMatchObject(withCode("backend-unconditional"));
  const good = open({ type: "oss", configs: oss });
  await (await lockOf(good)).writeLedger(ledgerOf("a"));
  expect(await good.readLedger()).toEqual(ledgerOf("a"));
});

test("OSS requests are signed as ali-oss 6.23 signs them", () => {
  const headers = { "x-oss-date": "20270102T030405Z", "x-oss-content-sha256": "UNSIGNED-PAYLOAD" };
  const writing = { ...headers, "x-oss-forbid-overwrite": "true", "content-type": "application/octet-stream" };
  const signatures = [
    { method: "PUT", path: "/releases/a%20b/ledger_1", query: "", headers: writing },
    { method: "GET", path: "/releases/", query: "encoding-type=url&list-type=2&prefix=a%20b%2F", headers },
  ].map((request) => ossAuthorization(request, "cn-hangzhou", "id", "secret"));
  const start = "OSS4-HMAC-SHA256 Credential=id/20270102/cn-hangzhou/oss/aliyun_v4_request,Signature=";
  expect(signatures).toEqual([
    `${start}d912035d91fdca7f3f5964d6c1431120c8dac5fcc6be284a20f334b814459c67`,
    `${start}f6d21b4147e7f2a9fa4022bb44551941e6124bc5e969630d1bf8778a51ae1979`,
  ]);
});

test("keys and regions may come from the environment", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const env = {
    OSS_ACCESS_KEY_ID: oss.accessKeyID,
    OSS_ACCESS_KEY_SECRET: oss.accessKeySecret,
    AWS_REGION: undefined,
    AWS_DEFAULT_REGION: "eu-north-1",
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const { signal } = new AbortController();
  expect(await ossBucket({ ...oss, accessKeyID: undefined, accessKeySecret: undefined }).list("none/", signal)).toEqual(
    [],
  );
  const endpoint = await standIn(({ headers }) => [200, headers.authorization]);
  expect(String(await s3Bucket({ ...s3, endpoint, region: undefined }).read("a", signal))).toContain("/eu-north-1/s3/");
});
