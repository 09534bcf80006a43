import { readFileSync } from "node:fs";
import { DeleteObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, test } from "vitest";
import { stringify } from "yaml";
import { configMap, deployment, images, scratchProject, secret, sharedCluster, uniqueName } from "../rig/index.ts";
import { startMinio } from "../stores/servers.ts";
import { startGitHubForApp } from "./github-app.ts";
import { conditionOf, SHOP, startWorker } from "./running-worker.ts";

const cluster = sharedCluster();
const minio = startMinio();
const id = uniqueName("w");
const all = [{ name: "all", manifests: "k8s" }];
const project = (name, { target = {}, steps = all, manifest = configMap("a", { value: "1" }) } = {}) => ({
  [`${name}/fairlead.yaml`]: {
    name: `${id}-${name}`,
    targets: { main: { namespace: `${id}-${name}`, ...target } },
    steps,
  },
  [`${name}/k8s/a.yaml`]: manifest,
});
const pathOf = (name, object = "a") => `/api/v1/namespaces/${id}-${name}/configmaps/${object}`;
const valueIn = async (name, object) => (await cluster.get(pathOf(name, object)))?.data.value;
const edit = (name) =>
  cluster.api("PATCH", `${pathOf(name)}?fieldManager=kubectl-edit`, { data: { value: "by hand" } });

let github;
let worker;
let upload;
const ready = async (name, type) => conditionOf(await worker.status(name), type);

beforeAll(async () => {
  const { endpoint, bucket, accessKeyID, accessKeySecret } = await minio;
  const credentials = { accessKeyId: accessKeyID, secretAccessKey: accessKeySecret };
  const s3 = new S3Client({ endpoint, region: "us-east-1", forcePathStyle: true, credentials });
  upload = async (files) => {
    for (const [name, content] of Object.entries(files)) {
      const object = { Bucket: bucket, Key: `in/${name}` };
      if (content === null) await s3.send(new DeleteObjectCommand(object));
      else await s3.send(new PutObjectCommand({ ...object, Body: stringify(content) }));
    }
  };
  await upload({ ...project("bucket"), "bucket/k8s/b.yaml": configMap("b", { value: "1" }) });
  await upload(Object.fromEntries(Object.entries(project("bucket")).map(([name, file]) => [`twin/${name}`, file])));
  const printEnv =
    'console.log(JSON.stringify({apiVersion:"v1",kind:"ConfigMap",metadata:{name:"a"},data:{value:Object.keys(process.env).sort().join()}}))';
  const tagged = [
    { ...all[0], template: true },
    { name: "extra", manifests: "extra.yaml", tags: ["later"] },
  ];
  const files = {
    ...project("polled"),
    ...project("enforced"),
    ...project("suspended"),
    ...project("dry"),
    ...project("waiting"),
    ...project("limited"),
    ...project("greedy", { target: { context: "other" } }),
    ...project("renamed", { target: { context: "eu" } }),
    ...project("stuck", { manifest: deployment("a", images.neverReady) }),
    ...project("refused", { steps: [{ name: "env", command: ["node", "-e", printEnv] }] }),
    ...project("allowed", { steps: [{ name: "env", command: ["node", "-e", printEnv] }] }),
    ...project("options", {
      steps: tagged,
      manifest: [configMap("a", { value: "${{ args.size }}" }), deployment("a", "acme/web:1")],
    }),
    "options/extra.yaml": configMap("extra"),
  };
  // Tokens that are about to run out, so that each use needs a new one.
  github = await startGitHubForApp(files, { tokenLifeMs: 240_000 });
  github.origin.git("branch", "stuck");
  const content = readFileSync(cluster.kubeconfig, "utf8");
  await cluster.kubectl(["apply", "-n", "default", "-f", "-"], secret(id, { value: content }));
  const file = `${scratchProject({ config: content }).directory}/config`;
  const entry = (name, more = {}) => ({
    name,
    sourceRef: SHOP,
    path: name,
    target: "main",
    contexts: ["local"],
    ...more,
  });
  const fromEnv = { accessKeyIDEnv: "BUCKET_ID", accessKeySecretEnv: "BUCKET_SECRET" };
  const sourceRef = {
    kind: "Bucket",
    name: bucket,
    endpoint,
    prefix: "in",
    forcePathStyle: true,
    credentials: fromEnv,
  };
  const deployments = [
    entry("polled", { interval: "2s", validateInterval: "2s" }),
    entry("enforced", { deployInterval: "5s" }),
    entry("suspended", { suspend: true }),
    entry("dry", { dryRun: true }),
    entry("stuck", { sourceRef: { ...SHOP, branch: "stuck" }, timeout: "2s", retryInterval: "3s" }),
    entry("waiting", { dependsOn: ["stuck"] }),
    entry("limited", { serviceAccountName: "shop/deployer" }),
    entry("greedy"),
    entry("renamed", {
      kubeConfig: { secretRef: { name: id } },
      renameContexts: [{ oldContext: "local", newContext: "eu" }],
    }),
    entry("refused"),
    entry("allowed", { allow: { command: true, env: ["SHARED", "GITHUB_PRIVATE_KEY"] } }),
    entry("options", {
      template: {
        spec: {
          args: { size: "large" },
          images: [{ image: "acme/web", resultImage: "acme/web:2" }],
          excludeTags: ["later"],
        },
      },
    }),
    entry("bucket", { sourceRef, kubeConfig: { file }, interval: "2s" }),
    entry("twin", { sourceRef: { ...sourceRef, prefix: "in/twin" }, path: "bucket", dependsOn: ["bucket"] }),
    entry("lost", { sourceRef: { ...SHOP, branch: "gone" } }),
  ];
  const env = { BUCKET_ID: accessKeyID, BUCKET_SECRET: accessKeySecret, SHARED: "1", VAULT_TOKEN: "1" };
  worker = await startWorker({
    github,
    env,
    kubeconfig: cluster.kubeconfigWith("local", "other"),
    config: { deployments },
  });
});
afterAll(async () => {
  await worker[Symbol.asyncDispose]();
  await github.stop();
});

test.concurrent("an interval reports drift and leaves it, and catches up on a push that was never delivered", async ({
  expect,
}) => {
  await expect.poll(() => ready("polled", "Healthy")).toMatchObject({ status: "True" });
  const before = (await worker.status("polled")).lastDeployResult;
  await edit("polled");
  await expect.poll(async () => (await worker.status("polled")).targets[0].drift).toMatchObject([{ action: "update" }]);
  expect(await valueIn("polled")).toBe("by hand");

  github.push({ "polled/k8s/a.yaml": null, "polled/k8s/b.yaml": configMap("b", { value: "2" }) });
  await expect
    .poll(async () => (await worker.status("polled")).lastPruneResult.result.deletedObjects)
    .toMatchObject([{ name: "a" }]);
  expect(await valueIn("polled", "b")).toBe("2");
  expect((await worker.status("polled")).lastDeployResult.objectsHash).not.toBe(before.objectsHash);
  expect(github.tokenRequests.length).toBeGreaterThan(1);
});

test.concurrent("deployInterval undoes drift", async ({ expect }) => {
  await expect.poll(() => ready("enforced", "Healthy")).toMatchObject({ status: "True" });
  await edit("enforced");
  await expect.poll(() => valueIn("enforced")).toBe("1");
});

test.concurrent("a deploy that times out is retried, and holds back those that depend on it", async ({ expect }) => {
  await expect.poll(() => ready("stuck", "Healthy")).toMatchObject({ status: "False", reason: "ValidateFailed" });
  await expect.poll(() => ready("stuck")).toMatchObject({ status: "False", reason: "DeployFailed" });
  await expect.poll(() => ready("waiting")).toMatchObject({ status: "False", reason: "DependencyNotReady" });
  expect(await valueIn("waiting")).toBeUndefined();
  const earlier = (await worker.status("stuck")).lastDeployResult.time;
  await expect.poll(async () => (await worker.status("stuck")).lastDeployResult.time).not.toBe(earlier);
  await worker.deliver(github.push({ "stuck/k8s/a.yaml": configMap("a") }, "refs/heads/stuck"));
  await expect.poll(() => valueIn("waiting")).toBe("1");
});

test.concurrent("suspend and dryRun write nothing", async ({ expect }) => {
  await expect.poll(() => ready("dry")).toMatchObject({ status: "True" });
  expect([await valueIn("dry"), await valueIn("suspended")]).toEqual([undefined, undefined]);
  expect((await worker.api("/deployments/suspended/rerun", {})).status).toBe(409);
});

test.concurrent("a template's args, images and tags reach the run", async ({ expect }) => {
  await expect.poll(() => ready("options")).toMatchObject({ status: "True" });
  expect([await valueIn("options"), await cluster.get(pathOf("options", "extra"))]).toEqual(["large", undefined]);
  const { spec } = await cluster.get(`/apis/apps/v1/namespaces/${id}-options/deployments/a`);
  expect(spec.template.spec.containers[0].image).toBe("acme/web:2");
});

test.concurrent("deploys a bucket when it changes, and deletes only with approval", async ({ expect }) => {
  await expect.poll(() => valueIn("bucket")).toBe("1");
  const waitsWithout = async (name) => {
    await upload({ [`bucket/k8s/${name}.yaml`]: null });
    await expect.poll(() => ready("bucket")).toMatchObject({ reason: "AwaitingApproval" });
    expect(await valueIn("bucket", name)).toBe("1");
  };
  await waitsWithout("a");
  // The rest of the upload arrives.
  await upload({ "bucket/k8s/a.yaml": configMap("a", { value: "2" }) });
  await expect.poll(() => valueIn("bucket")).toBe("2");
  await expect.poll(() => ready("bucket")).toMatchObject({ status: "True" });

  await waitsWithout("b");
  const [{ project, awaiting }] = (await worker.status("bucket")).targets;
  await worker.api("/deployments/bucket/approve", { project, target: "main", key: awaiting.key });
  await expect.poll(() => valueIn("bucket", "b")).toBeUndefined();
});

test.concurrent("takes a kubeconfig from a Secret, and renames its context", ({ expect }) =>
  expect.poll(() => valueIn("renamed")).toBe("1"));

test.concurrent.for([
  ["limited", "PrepareFailed", "system:serviceaccount:shop:deployer"],
  ["greedy", "PrepareFailed", 'no context "other"'],
  ["refused", "PrepareFailed", "allow.command"],
  ["twin", "PrepareFailed", "previousRepositories"],
  ["lost", "ArtifactFailed", "gone"],
])("%s fails with %s, and says why", async ([name, reason, text], { expect }) => {
  await expect
    .poll(() => ready(name))
    .toMatchObject({ status: "False", reason, message: expect.stringContaining(text) });
  expect(await valueIn(name)).toBeUndefined();
});

test.concurrent("an allowed program inherits what it is given, and never the worker's own secrets", async ({
  expect,
}) => {
  await expect.poll(() => valueIn("allowed")).toContain("SHARED");
  expect(await valueIn("allowed")).not.toMatch(/GITHUB|FAIRLEAD|KUBECONFIG|BUCKET|VAULT/);
});
