import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import {
  actions,
  codes,
  configMap,
  crd,
  deployment,
  images,
  manifest,
  project,
  secret,
  sharedCluster,
  uniqueName,
} from "../rig/index.ts";
import type { Fault } from "../rig/proxy.ts";
import { hook, stage, until, writeTo } from "./stage.ts";

const cluster = sharedCluster();
const frozen = (version: string) => configMap("frozen", { version }, { immutable: true });

describe.concurrent("a release whose every request fails once", () => {
  const faults: [string, Fault][] = [
    ["429", { status: 429, headers: { "retry-after": "0" } }],
    ["503", { status: 503 }],
    ["a reset before it takes effect", { reset: "before" }],
    ["a reset after it took effect", { reset: "after" }],
  ];
  test.for(faults)("with %s creates, adopts, replaces, deletes and runs its hook once", async ([, fault], context) => {
    const scene = await stage(context, [frozen("1"), configMap("old"), secret("token", { key: "first-value" })]);
    const { app, proxy } = scene;
    await app.apply();
    await app.kubectl(["apply", "-f", "-"], configMap("adopted", { kept: "1", dropped: "1" }));
    const next = [
      frozen("2"),
      configMap("adopted", { kept: "2" }),
      secret("token", { key: "second-value" }),
      configMap("new"),
    ];
    app.set(...next, hook("work", "pre-apply", "work:1", "hook-succeeded"));
    const failed = new Set<string>();
    proxy.inject(({ method, path, dryRun, watch, headers }) => {
      const key = [method, path, dryRun, watch, headers["content-type"]].join();
      return failed.size < failed.add(key).size ? fault : undefined;
    });

    expect(actions(await app.apply({ allowDelete: true }))).toEqual([
      "create ConfigMap/new",
      "delete ConfigMap/old",
      "hook Job/work",
      "replace ConfigMap/frozen",
      "update ConfigMap/adopted",
      "update Secret/token",
    ]);
    proxy.inject();
    expect((await app.live(configMap("adopted"))).data).toEqual({ kept: "2" });
    expect((await app.live(frozen("2"))).data).toEqual({ version: "2" });
    expect(await app.live(configMap("old"))).toBeUndefined();
    expect([scene.creations("/jobs/work"), await scene.lease()]).toEqual([1, undefined]);
    expect(await scene.phases()).toEqual(["1 succeeded", "2 succeeded"]);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });
});

describe.concurrent("a flaky cluster", () => {
  test("a wait outlives dropped and expired watches", async (context) => {
    const held = `${images.heldPending}:1`;
    const { app, proxy } = await stage(context, [deployment("web", held)]);
    const watches = () => proxy.requests.filter(({ watch, path }) => watch && path.endsWith("/deployments"));
    proxy.injectNext({ status: 410, reason: "Expired" }, ({ watch }) => watch, 2);
    const applied = app.apply();
    for (const how of ["reset", "end"] as const) {
      await until(() => watches().some(({ status }) => status === 200) && proxy.dropWatches(how));
    }
    await cluster.release(app.name, held);
    expect(actions(await applied)).toEqual(["create Deployment/web"]);
  });

  test("an outage during a hook leaves it running, for the next run to rejoin", async (context) => {
    const held = `${images.heldRunning}:1`;
    const scene = await stage(context, [hook("work", "pre-apply", held, "hook-failed")]);
    const { app, proxy } = scene;
    proxy.inject(({ watch }) => (watch ? { status: 503 } : undefined));
    expect((await app.run("apply")).status).toBe("failed");
    proxy.inject();
    await cluster.release(app.name, held);
    await app.apply();
    expect(scene.creations("/jobs/work")).toBe(1);
  });

  test("a release stands, and is not rolled back, if old specs cannot be removed", async (context) => {
    const scene = await stage(context, [], { config: { maxHistory: 2, onFailure: "rollback" } });
    const { app, proxy } = scene;
    for (const version of ["1", "2"]) await app.set(configMap("a", { version })).apply();
    proxy.injectNext({ status: 403 }, writeTo(".spec-1", "DELETE"));
    const result = await app.set(configMap("a", { version: "3" })).run("apply");
    expect(result).toMatchObject({ status: "succeeded", revision: 3, warnings: [{ code: "backend-forbidden" }] });
  });

  test("credentials that expire during a release are renewed", async (context) => {
    const { app, proxy } = await stage(context, [configMap("a"), deployment("web")]);
    const config = parse(readFileSync(proxy.kubeconfig, "utf8"));
    const plugin = `console.log(JSON.stringify({ kind: "ExecCredential", status: { token: "t" + process.pid } }))`;
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: process.execPath, args: ["-e", plugin] };
    app.write({ kubeconfig: { ...config, users: [{ name: "local", user: { exec } }] } });
    app.kubeconfig = join(app.directory, "kubeconfig");
    const expired = new Set<string | undefined>();
    proxy.inject(({ headers: { authorization }, write }) => {
      if (expired.has(authorization)) return { status: 401 };
      if (write) expired.add(authorization);
      return { requestHeaders: { authorization: `Bearer ${cluster.token}` } };
    });
    expect(actions(await app.apply())).toEqual(["create ConfigMap/a", "create Deployment/web"]);
    expect(expired.size).toBeGreaterThan(4);
  });

  test("a dead aggregated API stops only what needs it, and its objects are not taken for gone", async (context) => {
    const group = `${uniqueName()}.example`;
    const path = `/apis/${group}/v1`;
    const gauge = manifest(`${group}/v1`, "Gauge", "load");
    const scene = await stage(context, [configMap("a"), gauge]);
    const bystander = await stage(context, [configMap("a")]);
    await cluster.kubectl(["create", "-f", "-"], crd(group, "Gauge"));
    await until(async () => (await scene.app.run("plan")).status === "succeeded");
    await scene.app.apply();
    // The aggregator marks the group of an unreachable server as stale, and answers 503 for it.
    const items = [{ metadata: { name: group }, versions: [{ version: "v1", freshness: "Stale" }] }];
    const aggregated = { kind: "APIGroupDiscoveryList", items };
    for (const { proxy } of [scene, bystander]) {
      proxy.inject((request) => {
        if (request.path === "/apis") return { status: 200, body: aggregated };
        return request.path.startsWith(path) ? { status: 503 } : undefined;
      });
    }

    expect(actions(await bystander.app.apply())).toEqual(["create ConfigMap/a"]);
    expect(codes(await scene.app.set(configMap("a")).run("apply"))).toEqual(["discovery-failed"]);
    scene.proxy.inject();
    expect(actions(await scene.app.apply())).toEqual(["delete Gauge/load"]);
  });
});

describe.concurrent("unreadable is not absent", () => {
  const refusals: [string, string, Fault][] = [
    ["a ledger that is forbidden", ".ledger", { status: 403 }],
    ["a ledger behind a gateway's own 404", ".ledger", { status: 404, body: "no route" }],
    ["a dropped object that is forbidden", "/old", { status: 403 }],
    ["a kept object behind a gateway's own 404", "/kept", { status: 404, body: "no route" }],
  ];
  test.for(refusals)("%s stops the apply", async ([, ending, fault], context) => {
    const { app, proxy } = await stage(context, [configMap("kept"), configMap("old")]);
    await app.apply();
    proxy.inject(({ path }) => (path.endsWith(ending) ? fault : undefined));
    proxy.requests.length = 0;
    expect((await app.set(configMap("kept")).run("apply")).status).toBe("failed");
    expect(proxy.requests.filter(({ write }) => write)).toEqual([]);
    proxy.inject();
    expect(actions(await app.apply())).toEqual(["delete ConfigMap/old"]);
  });

  test("a namespace is kept if it cannot be searched for other targets' objects", async (context) => {
    const namespace = manifest("v1", "Namespace", uniqueName());
    const { app, proxy } = await stage(context, [configMap("a"), namespace]);
    await app.apply();
    proxy.inject(({ path }) => (path.endsWith("/statefulsets") ? { status: 403 } : undefined));
    const { changes } = await app.set(configMap("a")).plan({ allowDelete: true });
    expect(changes).toMatchObject([{ action: "orphan", reason: expect.stringContaining("StatefulSet") }]);
  });
});

describe.concurrent("a limited identity", () => {
  test("that is confined to one namespace applies, rolls back and destroys", async () => {
    const name = await cluster.namespace();
    const rule = {
      apiGroups: ["", "apps", "coordination.k8s.io"],
      resources: ["configmaps", "secrets", "deployments", "leases"],
      verbs: ["*"],
    };
    const { kubeconfig } = await cluster.limitedUser([rule], name);
    const app = project([configMap("a"), deployment("web")], { name, kubeconfig });
    expect((await app.run("plan")).errors).toMatchObject([
      { message: expect.stringContaining("backend.configs.namespace") },
    ]);

    await app.configure({ backend: { type: "kubernetes", configs: { namespace: name } } }).apply();
    expect(actions(await app.set(deployment("web", "app:2")).apply())).toEqual([
      "delete ConfigMap/a",
      "update Deployment/web",
    ]);
    expect(actions(await app.must("rollback"))).toEqual(["create ConfigMap/a", "update Deployment/web"]);
    expect(actions(await app.must("destroy"))).toEqual(["delete ConfigMap/a", "delete Deployment/web"]);
  });

  test("that may only read gets a labelled plan, and no apply", async () => {
    const app = project([configMap("same"), configMap("edited"), configMap("old")]);
    await app.apply();
    app.kubeconfig = (
      await cluster.limitedUser([{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }])
    ).kubeconfig;
    app.set(configMap("same"), configMap("edited", { key: "other" }), configMap("new"));
    const plan = await app.plan();
    expect(actions(plan)).toEqual(["create ConfigMap/new", "delete ConfigMap/old", "update ConfigMap/edited"]);
    expect(plan.changes.filter(({ unchecked }) => unchecked)).toHaveLength(2);
    expect((await app.plan({ full: true })).changes).toEqual(plan.changes);
    expect(await app.run("apply")).toMatchObject({ status: "failed", changes: [] });
  });
});
