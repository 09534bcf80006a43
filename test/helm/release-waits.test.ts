import { describe, expect, test } from "vitest";
import { actions, annotated, codes, configMap, deployment, images, job, secret } from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { release } from "./releases.ts";

const held = annotated(job("wait", images.heldRunning), { "helm.sh/hook": "pre-install" });

async function untilLive(app, object) {
  await expect.poll(() => app.live(object), { timeout: 60_000 }).toBeDefined();
}

describe.concurrent("while Helm waits", () => {
  test("a Pod that cannot start fails the step before the timeout, on a retry too, and not its cure", async () => {
    const app = release([deployment("web", images.crashLoop)]);
    const failure = { code: "unhealthy", message: expect.stringContaining("CrashLoopBackOff") };
    expect((await app.run("apply", { timeoutMs: 3_600_000 })).errors).toMatchObject([failure]);
    expect((await app.run("apply", { timeoutMs: 3_600_000 })).errors).toMatchObject([failure]);
    expect((await app.statuses()).at(-1)).toBe("failed");
    app.template([deployment("web")]);
    await app.apply();
    expect((await app.statuses()).at(-1)).toBe("deployed");
  });

  const stuck = (phase) => annotated(job("stuck", images.crashLoop), { "helm.sh/hook": phase });
  const patient = { timeoutMs: 3_600_000 };

  test.for(["pre-delete", "post-delete"])("so does a %s hook", async (phase) => {
    const app = release([configMap("a"), stuck(phase)]);
    await app.apply();
    expect(codes(await app.run("destroy", patient))).toEqual(["helm-failed", "unhealthy"]);
    const left = await app.kubectl(["get", "secrets,configmaps", "-o", "name"]);
    expect([left.includes("configmap/a\n"), left.includes("sh.helm")]).toEqual(Array(2).fill(phase === "pre-delete"));
  });

  test("so does a rollback hook under atomic", async () => {
    const app = release([configMap("a"), stuck("pre-rollback")], { atomic: true });
    await app.apply();
    app.template([configMap("a"), annotated(job("check", images.failing), { "helm.sh/hook": "post-upgrade" })]);
    expect(codes(await app.run("apply", patient))).toEqual(["helm-failed", "unhealthy"]);
    expect(await app.statuses()).toEqual(["deployed", "failed", "failed"]);
  });

  test("an edit by hand is not taken for the applied state", async ({ onTestFinished }) => {
    const after = annotated(held, { "helm.sh/hook": "post-install" });
    const other = deployment("other", { resources: { requests: { cpu: "0.1" } } });
    const app = release([deployment("web", { args: ["serve"] }), other, after], { skipAwait: true });
    const applying = app.apply();
    await untilLive(app, held);
    const edit = [{ op: "add", path: "/spec/template/spec/containers/0/args/-", value: "--debug" }];
    await app.kubectl(["patch", "deployment", "web", "--type=json", "-p", JSON.stringify(edit)]);
    await app.cluster.release(app.name, images.heldRunning);
    await applying;

    const proxy = await startProxy(app.cluster);
    onTestFinished(() => proxy.stop());
    app.kubeconfig = proxy.kubeconfig;
    expect(actions(await app.plan())).toContain("update Deployment/web");
    // The server rewrote its CPU, and it is known to be unchanged all the same.
    expect(proxy.requests.filter(({ dryRun, path }) => dryRun && path.endsWith("/other"))).toEqual([]);
  });

  test("a cancelled run stops Helm, and leaves no revision pending", async () => {
    const app = release([configMap("a"), held]);
    const cancel = new AbortController();
    const applying = app.run("apply", { signal: cancel.signal });
    await untilLive(app, held);
    cancel.abort();
    expect(codes(await applying)).toEqual(["cancelled"]);
    expect(await app.statuses()).toEqual(["failed"]);
    expect(await app.live(configMap("a"))).toBeUndefined();
  });

  test("a run that loses its lock stops Helm, and writes no more", async () => {
    const app = release([configMap("a"), held], { skipAwait: true });
    const applying = app.run("apply", { lockTtlMs: 6_000 });
    await untilLive(app, held);
    await app.must("unlock");
    expect(codes(await applying)).toEqual(["lock-lost"]);
    await app.cluster.release(app.name, images.heldRunning);
    expect(await app.statuses()).toEqual(["pending-install"]);
    expect(actions(await app.apply())).toContain("create ConfigMap/a");
    expect(await app.statuses()).toEqual(["failed", "deployed"]);
  });
});

test.concurrent("an unchanged release is read once, and a change by hand is still seen", async ({ onTestFinished }) => {
  const objects = ["a", "b", "c", "d"].map((name) => configMap(name));
  const app = release([...objects, secret("key", { a: "1" })], { skipAwait: true });
  await app.apply();
  const proxy = await startProxy(app.cluster);
  onTestFinished(() => proxy.stop());
  app.kubeconfig = proxy.kubeconfig;
  expect((await app.plan()).changes).toEqual([]);
  const paths = proxy.requests.map(({ path }) => path);
  // The ledger, two for discovery, the namespace, Helm's records, the ConfigMaps and the Secret.
  expect([paths.length, new Set(paths).size]).toEqual([7, 7]);
  await app.patch(objects[0], { data: { key: "by hand" } });
  expect(actions(await app.plan())).toEqual(["update ConfigMap/a"]);
});
