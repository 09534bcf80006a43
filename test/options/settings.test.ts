import { expect, test } from "vitest";
import { codes, configMap, project, sharedCluster } from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";

test.concurrent("--repository keeps another repository's target of the same name out", async () => {
  const app = project([configMap("a")]);
  await app.apply({ repository: "ours" });
  const { json } = await app.cli(["plan", "--directory", app.directory, "--repository", "theirs", "--json"], {
    cwd: "/",
  });
  expect(codes(json.targets[0])).toEqual(["other-repository"]);
});

test.concurrent.for([[["--next"]], [["--state-evaluation-expression", "object.data.key == 'later'"]]])(
  "trace %j waits on an object that is at rest",
  async ([flags]) => {
    const app = project([configMap("a")]);
    await app.apply();
    await app.must("trace", { trace: { object: "configmap/a" } });
    const { json } = await app.cli(["trace", "configmap/a", ...flags, "--timeout", "2s", "--json"]);
    expect(json.targets[0]).toMatchObject({ errors: [{ code: "timeout" }] });
  },
);

test.concurrent("client.timeout gives up on a request that is not answered", async ({ onTestFinished }) => {
  const proxy = await startProxy(sharedCluster());
  onTestFinished(proxy.stop);
  proxy.injectNext({ hang: true });
  const app = project([configMap("a")], { config: { client: { timeout: 1 } }, kubeconfig: proxy.kubeconfig });
  // The default of 32 seconds would outlast the run.
  expect((await app.run("plan", { timeoutMs: 25_000 })).errors).toEqual([]);
});

test.concurrent("client.qps and burst space the requests", async () => {
  const app = project([configMap("a")], { config: { client: { qps: 1, burst: 1 } } });
  const started = performance.now();
  await app.plan();
  // It reads at least the ledger, the namespace and the object.
  expect(performance.now() - started).toBeGreaterThan(1900);
});

test.concurrent("--fixed-images-file drops no document", async () => {
  const app = project([], { files: { "images.yaml": [{ images: [] }, { images: [] }] } });
  const { stderr } = await app.cli(["render", "--fixed-images-file", "images.yaml"]);
  expect(stderr).toContain("images.yaml holds several YAML documents");
});

test.concurrent.for([
  ["a cluster that never answers", { timeout: 600 }, { hang: true }],
  ["a low client.qps", { qps: 0.001, burst: 1 }, undefined],
])("--timeout ends a plan that waits on %s", async ([, client, fault], { onTestFinished }) => {
  const proxy = await startProxy(sharedCluster());
  onTestFinished(proxy.stop);
  proxy.inject(() => fault);
  const app = project([configMap("a")], { config: { client }, kubeconfig: proxy.kubeconfig });
  const { code, stderr } = await app.cli(["plan", "--timeout", "2s"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("did not finish within the timeout")]);
});
