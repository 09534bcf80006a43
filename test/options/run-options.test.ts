import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startTagServer } from "../fleet/tag-server.ts";
import {
  annotated,
  configMap,
  deployment,
  images,
  job,
  project,
  readFiles,
  secret,
  service,
  sharedCluster,
} from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { conditionOf, SHOP, startWorker } from "../worker/running-worker.ts";

const [proxy, registry] = await Promise.all([
  startProxy(sharedCluster()),
  startTagServer("Basic", "password", ["1.0.0", "1.1.0", "2.0.0"]),
]);
proxy.inject(({ write, path }) =>
  write && path.endsWith("/services/refused") ? { status: 403, message: "no" } : undefined,
);
afterAll(() => Promise.all([proxy.stop(), registry.stop()]));

const WEB = `${registry.host}/acme/web`;
const ported = (port) => service("web", { spec: { ports: [{ name: "http", port }] } });
const selecting = (labels) =>
  deployment("web", {}, { spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } });
const valueIn = async (app, name = "a") => (await app.live(configMap(name)))?.data.key;
const imageIn = async (app) => (await app.live(deployment("web")))?.spec.template.spec.containers[0].image;

const selection = (options, flags) => ({
  options,
  flags,
  config: {
    steps: [
      { name: "all", manifests: "k8s", tags: ["front"] },
      { name: "db", manifests: "data", tags: ["back"] },
    ],
  },
  files: { "data/b.yaml": configMap("b") },
  after: [configMap("a")],
  look: async (app) => [await valueIn(app), await valueIn(app, "b")],
  found: ["value", undefined],
});

/** `before` is applied with no option, and `after` with it. Without the option, `look` would not give `found`. */
const CASES = {
  args: {
    options: { args: { db: { size: "large" } } },
    flags: ["--arg", "db.size=large"],
    config: { args: { db: { size: "small" } }, steps: [{ name: "all", manifests: "k8s", template: true }] },
    after: [configMap("a", { key: "${{ args.db.size }}" })],
    look: valueIn,
    found: "large",
  },
  forceApply: {
    options: { forceApply: true },
    flags: ["--force-apply"],
    before: [configMap("a")],
    meddle: (app) => app.patch(configMap("a"), { data: { key: "tuned" } }, "tuner"),
    after: [configMap("a", { key: "ours" })],
    look: valueIn,
    found: "ours",
  },
  replaceOnError: {
    options: { replaceOnError: true },
    flags: ["--replace-on-error"],
    before: [ported(80)],
    meddle: (app) => app.patch(ported(80), ported(81), "tuner"),
    after: [ported(82)],
    look: async (app) => (await app.live(ported(82))).spec.ports.map(({ port }) => port),
    found: [82],
  },
  forceReplaceOnError: {
    options: { forceReplaceOnError: true },
    flags: ["--force-replace-on-error"],
    before: [deployment("web")],
    after: [selecting({ tier: "new" })],
    look: async (app) => (await app.live(deployment("web"))).spec.selector.matchLabels.tier,
    found: "new",
  },
  abortOnError: {
    options: { abortOnError: true },
    flags: ["--abort-on-error"],
    after: [service("refused"), deployment("web")],
    fails: true,
    look: imageIn,
    found: undefined,
  },
  prune: {
    options: { prune: false },
    flags: ["--no-prune"],
    before: [configMap("a")],
    after: [configMap("b"), annotated(job("migrate"), { "fairlead.dev/hook": "pre-apply" })],
    look: valueIn,
    found: "value",
    reported: { newObjects: [{ name: "b" }], hookObjects: [{ name: "migrate" }], orphanObjects: [{ name: "a" }] },
  },
  noWait: {
    options: { noWait: true },
    flags: ["--no-wait"],
    after: [deployment("web", images.neverReady)],
    look: imageIn,
    found: images.neverReady,
  },
  includeTags: selection({ includeTags: ["front"] }, ["--include-tag", "front"]),
  excludeTags: selection({ excludeTags: ["back"] }, ["--exclude-tag", "back"]),
  includeDeploymentDirs: selection({ includeDeploymentDirs: ["k8s"] }, ["--include-deployment-dir", "k8s"]),
  excludeDeploymentDirs: selection({ excludeDeploymentDirs: ["data"] }, ["--exclude-deployment-dir", "data"]),
  deployMode: {
    options: { deployMode: "poke-images" },
    flags: ["--deploy-mode", "poke-images"],
    before: [deployment("web", "web:1"), configMap("a")],
    after: [deployment("web", "web:2"), configMap("a", { key: "edited" })],
    look: async (app) => [await imageIn(app), await valueIn(app)],
    found: ["web:2", "value"],
  },
  updateImages: {
    options: { updateImages: true, registrySecrets: [{ name: "login" }] },
    flags: ["--update-images", "--registry-secret", "login"],
    config: { images: [{ image: WEB, versionFilter: "^1" }] },
    before: [deployment("web", `${WEB}:1.0.0`)],
    meddle: (app) =>
      app.kubectl(
        ["create", "-f", "-"],
        secret("login", { registry: registry.host, username: "reader", password: "password" }),
      ),
    look: imageIn,
    found: `${WEB}:1.1.0`,
    reported: { seenImages: [{ deployedImage: `${WEB}:1.0.0`, registryImage: `${WEB}:1.1.0` }] },
  },
  maxParallel: {
    options: { maxParallel: 1 },
    flags: ["--max-parallel", "1"],
    config: {
      targets: { main: { context: "local" }, other: { context: "local", namespace: "default" } },
      steps: [{ name: "all", manifests: "k8s", template: true }],
    },
    after: [configMap("${{ project.name }}")],
    async look(app) {
      const { targets } = await app.runAll("releases");
      const releases = targets.map(({ releases: [only] }) => only);
      return releases.some((first) =>
        releases.some((second) => first !== second && first.modifiedTime <= second.createTime),
      );
    },
    found: true,
  },
};

async function prepare({ config, files, before, meddle, after = before }) {
  const app = project(before, { config, files, kubeconfig: proxy.kubeconfig });
  if (before) await app.apply({ wait: false });
  await meddle?.(app);
  return app.set(...after);
}

test.concurrent.for(Object.entries(CASES))("the CLI obeys %s", async ([, one]) => {
  const app = await prepare(one);
  const { code, stderr } = await app.cli(["apply", "--yes", "--timeout", "30s", ...one.flags]);
  expect([code, await one.look(app)], stderr).toEqual([one.fails ? 1 : 0, one.found]);
});

describe("the worker", () => {
  const apps = {};
  let worker;
  beforeAll(async () => {
    await Promise.all(Object.entries(CASES).map(async ([key, one]) => (apps[key] = await prepare(one))));
    const files = Object.entries(apps).map(([key, app]) => readFiles(app.directory, key));
    const github = await startGitHubForApp(Object.assign({}, ...files));
    const deployments = Object.entries(CASES).map(([key, { options }]) => ({
      name: key.toLowerCase(),
      sourceRef: SHOP,
      path: key,
      targetPattern: ".*",
      timeout: "30s",
      ...options,
    }));
    worker = await startWorker({ github, kubeconfig: proxy.kubeconfig, config: { deployments } });
    return () => Promise.all([worker[Symbol.asyncDispose](), github.stop()]);
  });

  test.concurrent.for(Object.entries(CASES))("obeys %s", async ([key, one], { expect }) => {
    const status = () => worker.status(key.toLowerCase());
    await expect.poll(async () => conditionOf(await status())?.status).toMatch(/True|False/);
    const { conditions, targets } = await status();
    const { reason, message } = conditionOf({ conditions });
    expect([reason, await one.look(apps[key])], message).toEqual([
      one.fails ? "DeployFailed" : "ReconciliationSucceeded",
      one.found,
    ]);
    expect(targets[0]).toMatchObject({
      kluctlDeploymentName: `${key.toLowerCase()}-main`,
      lastDeployResult: { result: one.reported ?? {} },
    });
  });

  test("says when it last met a request to deploy", async () => {
    const asked = new Date().toISOString();
    await worker.api("/deployments/args/rerun", {});
    await expect.poll(async () => (await worker.status("args")).lastHandledReconcileAt >= asked).toBe(true);
  });
});
