import { formatHtml, formatMarkdown, formatTerminal } from "@fairlead/report";
import { describe, test } from "vitest";
import { until } from "../promises/until.ts";
import {
  chart,
  codes,
  configMap,
  deployment,
  images,
  project,
  secret,
  sharedCluster,
  type Untyped,
} from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { adopt, app, kinds, parcels, summaryOf } from "./objects.ts";

const traceOf = ({ traces }: Untyped, name = "web") => traces.find(({ id }: Untyped) => id.endsWith(`:${name}`));
const story = ({ changes }: Untyped): string[] =>
  changes.map(
    ({ changeType, objectReference, description }: Untyped) => `${changeType} ${objectReference.kind}: ${description}`,
  );
const pods = (shop: Untyped) =>
  shop.cluster.get(`/api/v1/namespaces/${shop.name}/pods`).then(({ items }: Untyped) => items);

describe.concurrent("a trace", () => {
  test("records a rollout in order, through dropped watches, and is printed later in either language", async ({
    expect,
    onTestFinished,
  }) => {
    const proxy = await startProxy(sharedCluster());
    onTestFinished(() => proxy.stop());
    const shop = project([deployment("web", app(1), { spec: { replicas: 2 } })], { kubeconfig: proxy.kubeconfig });
    await shop.apply();
    shop.set(deployment("web", images.heldPending, { spec: { replicas: 2 } }), configMap("notes"));
    proxy.requests.length = 0;
    const applying = shop.apply();
    await until(async () => (await pods(shop)).length === 3 && proxy.requests.filter(({ watch }) => watch).length >= 4);
    // One watch comes back to find that its place in the history is gone.
    proxy.injectNext({ status: 410, reason: "Expired" }, ({ watch, path }) => watch && path.endsWith("/events"));
    expect(proxy.dropWatches("reset")).toBeGreaterThan(2);
    await until(() => proxy.requests.filter(({ watch, path }) => watch && path.endsWith("/events")).length >= 3);
    await shop.cluster.release(shop.name, images.heldPending);
    const applied = await applying;

    const trace = traceOf(applied);
    expect(trace.state).toBe("ready");
    expect(trace.lacks).toBeUndefined();
    expect(kinds(trace.initialObjectTree)).toEqual(["Deployment", "ReplicaSet", "Pod", "Pod"]);
    expect(summaryOf(trace)).toMatchObject({
      ReplicaSet: { total: 2, added: 1, updated: 1 },
      Pod: { total: 2, added: 2, deleted: 2 },
    });
    const revisions = trace.changes.map(({ revision }: Untyped) => revision);
    expect(revisions).toEqual([...new Set<number>(revisions)].sort((one, other) => one - other));
    expect(story(trace)[0]).toBe("Update Deployment: Spec changed, to generation 2");
    expect(story(trace)).toEqual(
      expect.arrayContaining([
        "Creation ReplicaSet: Created",
        "Update ReplicaSet: Scaled from 1 to 0",
        "Update Pod: Ready",
      ]),
    );
    expect(trace.changes.map(({ eventAttributes }: Untyped) => eventAttributes?.reason)).toContain("ScalingReplicaSet");
    expect(story(traceOf(applied, "notes"))).toEqual(["Creation ConfigMap: Created"]);

    expect((await shop.must("trace")).traces).toEqual(applied.traces);
    const { stdout } = await shop.cli(["trace", "--locale", "zh-CN"]);
    expect(stdout).toContain("副本数从 1 调整为 0");
    expect(story(traceOf(await shop.must("trace", { revision: 1 })))[0]).toBe("Creation Deployment: Created");
  });

  test("leaves out the last release's Events, which an expired watch lists", async ({ expect, onTestFinished }) => {
    const proxy = await startProxy(sharedCluster());
    onTestFinished(() => proxy.stop());
    const web = deployment("web");
    const shop = project([web], { kubeconfig: proxy.kubeconfig });
    await shop.apply();
    const { uid } = (await shop.live(web)).metadata;
    const involvedObject = { apiVersion: "apps/v1", kind: "Deployment", namespace: shop.name, name: "web", uid };
    const report = (reason: string) =>
      shop.cluster.api("POST", `/api/v1/namespaces/${shop.name}/events`, {
        metadata: { name: reason.toLowerCase() },
        involvedObject,
        reason,
      });
    await report("Earlier");
    // With this clock, no timestamp tells the two releases apart, as when they fall in one second.
    const headers = { date: new Date(Date.now() - 60_000).toUTCString() };
    const eventWatches = () => proxy.requests.filter(({ watch, path }) => watch && path.endsWith("/events"));
    proxy.requests.length = 0;
    proxy.inject((request) => (request === eventWatches()[0] ? { status: 410, reason: "Expired" } : { headers }));
    const applying = shop.set(deployment("web", images.heldPending)).cli(["apply", "--yes", "--json"]);
    await until(async () => eventWatches().length > 1 && (await pods(shop)).length > 1);
    await report("Later");
    await shop.cluster.release(shop.name, images.heldPending);
    const { changes } = traceOf((await applying).json.targets[0]);
    const reasons = changes.map(({ eventAttributes }: Untyped) => eventAttributes?.reason);
    expect(reasons).toContain("Later");
    expect(reasons).not.toContain("Earlier");
  });

  test("is neither watched for nor stored once it is turned off", async ({ expect, onTestFinished }) => {
    const proxy = await startProxy(sharedCluster());
    onTestFinished(() => proxy.stop());
    const config = { trace: { enabled: false }, targets: { main: { trace: { locale: "en" } } } };
    const shop = project([deployment("web")], { kubeconfig: proxy.kubeconfig, config });
    const [applied] = (await shop.cli(["apply", "--yes", "--json"])).json.targets;
    expect([applied.status, applied.traces]).toEqual(["succeeded", undefined]);
    const traced = ({ path, body }) => /replicasets$|events$|\.trace-/.test(path) || body.includes(".trace-");
    expect(proxy.requests.filter(traced)).toEqual([]);
    expect((await shop.cli(["trace"])).stdout).toContain("Revision 1 has no trace: trace.enabled is false.");
  });

  test("puts the first failure on top, masked, in the terminal, the comment and the page", async ({ expect }) => {
    // The kubelet's message quotes the image, and so this secret.
    const shop = project([secret("login", { key: "marker-tag" }), deployment("web", `${images.badImage}:marker-tag`)]);
    const result = await shop.runAll("apply");
    expect(traceOf(result.targets[0]).state).toBe("failed");
    const texts = [
      formatTerminal(result, { color: false }),
      formatMarkdown(result, { maxBytes: 60_000, rest: "" }),
      await formatHtml(result),
    ];
    for (const text of texts) {
      expect(text).toMatch(/First failure:.*Pod\/web-.*ImagePullBackOff.*\(secret\)/);
      expect(text.indexOf("First failure")).toBeLessThan(text.indexOf("ReplicaSet/web-"));
    }
    expect(JSON.stringify([texts, await shop.must("trace")])).not.toContain("marker");
  });

  test("masks a probe's output with Secrets that the project does not hold", async ({ expect }) => {
    const shop = project([
      deployment("web", { image: images.heldRunning, envFrom: [{ secretRef: { name: "theirs" } }] }),
    ]);
    const applying = shop.apply();
    const { metadata } = await until(async () =>
      (await pods(shop)).find(({ status }: Untyped) => status.phase === "Running"),
    );
    const post = (plural: string, body: object) =>
      shop.cluster.api("POST", `/api/v1/namespaces/${shop.name}/${plural}`, body);
    await post("secrets", secret("theirs", { key: "marker-theirs" }));
    const involvedObject = { kind: "Pod", namespace: shop.name, name: metadata.name, uid: metadata.uid };
    await post("events", {
      metadata: { name: "probe" },
      involvedObject,
      type: "Warning",
      reason: "Unhealthy",
      message: "no login with marker-theirs",
    });
    await shop.cluster.release(shop.name, images.heldRunning);
    const told = story(traceOf(await applying)).join("\n");
    expect(told).toMatch(/Warning Unhealthy(: no login with \(secret\)|\. Its text is withheld)/);
    expect(told).not.toContain("marker");
  });

  test("keeps to its bounds, and keeps the first failure", async ({ expect }) => {
    const shop = project([deployment("web", images.heldPending, { spec: { replicas: 5 } })]);
    const applying = shop.cli(["apply", "--yes"]);
    const held = await until(async () => {
      const all = await pods(shop);
      return all.length === 5 && all;
    });
    for (let round = 0; round < 110; round++) {
      const reports = held.map(({ metadata: { namespace, name, uid } }: Untyped) =>
        shop.cluster.api("POST", `/api/v1/namespaces/${namespace}/events`, {
          metadata: { name: `${name}.${round}` },
          involvedObject: { kind: "Pod", namespace, name, uid },
          type: round === 53 ? "Warning" : "Normal",
          reason: "Chatter",
          message: "x".repeat(1000),
        }),
      );
      await Promise.all(reports);
    }
    await shop.cluster.release(shop.name, images.heldPending);
    await applying;
    const { changes, omitted } = traceOf((await shop.cli(["trace", "--json"])).json.targets[0]);
    expect([changes.length, changes.filter(({ failure }: Untyped) => failure).length]).toEqual([501, 1]);
    expect(omitted).toBeGreaterThan(50);
    expect(Math.max(...story({ changes }).map(({ length }) => length))).toBeLessThan(450);
  });

  test("ends where the project's expression holds", async ({ expect }) => {
    const stateEvaluationExpression = { celExpression: { expression: "object.status.observedGeneration == 1" } };
    const shop = project([deployment("web", images.heldPending)], {
      config: { trace: { stateEvaluationExpression, locale: "zh" } },
    });
    const applying = shop.apply();
    await until(() =>
      shop.events.some((event) => event.type === "health" && /Pods are/.test(event.health.message ?? "")),
    );
    await shop.cluster.release(shop.name, images.heldPending);
    const trace = traceOf(await applying);
    expect(trace.state).toBe("ready");
    expect(trace.changes[0].localDescription).toBe("已创建");
    expect(story(trace).at(-1)).toMatch(/^Update Deployment/);
    expect(story(trace)).not.toContain("Update Pod: Ready");
  });

  test("says what an identity confined to a namespace may not read, and a prediction does too", async ({ expect }) => {
    const cluster = sharedCluster();
    const name = await cluster.namespace();
    const rules = [
      {
        apiGroups: ["", "apps", "coordination.k8s.io"],
        resources: ["deployments", "pods", "secrets", "leases"],
        verbs: ["*"],
      },
    ];
    const { kubeconfig } = await cluster.limitedUser(rules, name);
    const config = { backend: { type: "kubernetes", configs: { namespace: name } } };
    const shop = project([deployment("web")], { name, kubeconfig, config });
    const trace = traceOf(await shop.apply());
    expect(trace.state).toBe("ready");
    expect(trace.lacks.toSorted()).toEqual([
      "this identity may not read Event objects",
      "this identity may not read ReplicaSet objects",
    ]);
    const plan = await shop.set(deployment("web", app(2))).runAll("plan");
    expect(formatTerminal(plan, { color: false })).toMatch(
      /replaces its Pods; not predicted: .* may not read ReplicaSet/,
    );
  });

  test("costs one write without a wait, goes with its release, and never fails one", async ({
    expect,
    onTestFinished,
  }) => {
    const proxy = await startProxy(sharedCluster());
    onTestFinished(() => proxy.stop());
    const shop = project([], { kubeconfig: proxy.kubeconfig, config: { maxHistory: 2 } });
    const apply = (tag: number) => shop.set(deployment("web", app(tag))).apply({ wait: false });
    expect(traceOf(await apply(1)).lacks[0]).toContain("did not wait");
    expect(proxy.requests.filter(({ watch, path }) => watch || /pods|replicasets|events/.test(path))).toEqual([]);
    expect(proxy.requests.filter(({ path, body }) => (path + body).includes(".trace-")).length).toBe(1);

    await apply(2);
    proxy.injectNext({ status: 403 }, ({ body }) => body.includes(".trace-3"));
    expect((await apply(3)).warnings.map(({ code }) => code)).toEqual(["trace-lost"]);
    expect((await shop.must("trace")).reason).toContain("Revision 3 has no trace");
    expect(codes(await shop.run("trace", { revision: 1 }))).toEqual(["no-revision"]);
    const { items } = await shop.cluster.get("/api/v1/namespaces/fairlead-system/secrets");
    const names = items
      .map(({ metadata }: Untyped) => metadata.name)
      .filter((name: string) => name.includes(shop.name));
    expect(names.flatMap((name: string) => name.match(/trace-.*/) ?? [])).toEqual(["trace-2"]);
  });

  test("covers a Helm release, from its prediction to its destruction", async ({ expect }) => {
    const config = { steps: [{ name: "all", helmRelease: { chart: "./chart" } }] };
    const shop = project([], { config, files: chart("chart", [deployment("web")]) });
    expect(story(traceOf(await shop.apply()))[0]).toBe("Creation Deployment: Created");
    shop.write(chart("chart", [deployment("web", app(2))]));
    expect((await shop.plan()).changes.map(({ prediction }) => prediction?.description)).toContain("replaces 1 Pod");
    const destroyed = traceOf(await shop.must("destroy", { allowDelete: true }));
    expect(destroyed).toMatchObject({ state: "deleted", objectTree: null });
    expect(story(destroyed)).toContain("Deletion Deployment: Deleted");
  });

  test("follows a live custom resource until an expression holds", async ({ expect }) => {
    const { group, definition, parcel } = parcels();
    const shop = project([definition, parcel({ size: 1 })]);
    await shop.apply();
    shop.events.length = 0;
    const object = `parcels.${group}/box`;
    const following = shop.must("trace", {
      trace: { object, stateEvaluationExpression: "object.status.phase == 'Sent'" },
    });
    await until(() => shop.events.some(({ type }) => type === "health"));
    const courier = deployment("courier");
    await adopt(shop, parcel({}), courier);
    await until(async () => (await shop.live(courier)).status?.readyReplicas);
    await shop.patch(parcel({}), { status: { phase: "Sent" } }, "operator", "status");
    const trace = traceOf(await following, "box");
    expect(kinds(trace.initialObjectTree)).toEqual(["Parcel"]);
    expect(kinds(trace.objectTree)).toEqual(["Parcel", "Deployment", "ReplicaSet", "Pod"]);
    expect(story(trace)).toEqual(expect.arrayContaining(["Creation Deployment: Created", "Update Parcel: Now Sent"]));

    expect(traceOf(await shop.must("trace", { trace: { object } }), "box")).toMatchObject({
      state: "ready",
      changes: [],
    });
    expect(codes(await shop.run("trace", { trace: { object, next: true }, timeoutMs: 2000 }))).toEqual(["timeout"]);
    expect(codes(await shop.run("trace", { trace: { object: "deployment/none" } }))).toEqual(["not-found"]);
  });
});
