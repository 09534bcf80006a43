import { describe, expect, test } from "vitest";
import {
  claim,
  codes,
  configMap,
  crd,
  daemonSet,
  deployment,
  images,
  job,
  manifest,
  type Project,
  project,
  service,
  statefulSet,
  uniqueName,
} from "../rig/index.ts";
import { until } from "./until.ts";

const reported = (app: Project, text: string) =>
  until(() => app.events.some((event) => event.type === "health" && event.health.message?.includes(text)));

describe.concurrent("built-in kinds", () => {
  const replicaSet = { ...deployment("set"), kind: "ReplicaSet" };
  const pod = manifest("v1", "Pod", "solo", { spec: replicaSet.spec.template.spec });

  test("are not failed by a crash from before their configuration was mended", async () => {
    const web = deployment("web", { image: images.crashLoop, envFrom: [{ configMapRef: { name: "settings" } }] });
    const app = project([web, configMap("settings", { port: "wrong" })]);
    expect(codes(await app.run("apply"))).toEqual(["unhealthy"]);
    app.set(web, configMap("settings", { port: "80" }));
    expect(codes(await app.run("apply", { timeoutMs: 2500 }))).toEqual(["timeout"]);
  });

  test("are ready when an apply ends, and validate says so without writing", async () => {
    const app = project([
      deployment("web"),
      statefulSet("db"),
      daemonSet("agent"),
      job("once"),
      replicaSet,
      pod,
      service("web"),
      claim("data"),
    ]);
    await app.apply();
    expect((await app.must("validate")).health?.map(({ state }) => state)).toEqual(Array(8).fill("ready"));
    await app.cluster.api("DELETE", app.pathOf(service("web")));
    expect((await app.run("validate")).errors).toMatchObject([{ id: `v1:Service:${app.name}:web` }]);
    expect(await app.live(service("web"))).toBeUndefined();
  });

  test.for([
    ["Deployment", deployment],
    ["StatefulSet", statefulSet],
    ["DaemonSet", daemonSet],
  ] as const)("a %s is not healthy on its previous revision's Pods", async ([, workload]) => {
    const app = project([workload("web")]);
    await app.apply();
    const { errors } = await app.set(workload("web", images.heldRunning)).run("apply", { timeoutMs: 1500 });
    expect(errors).toMatchObject([{ code: "timeout" }]);
    expect(await app.plan()).toMatchObject({ changes: [], unfinished: 2 });
    await app.cluster.release(app.name, images.heldRunning);
    expect(await app.apply()).toMatchObject({ revision: 3, changes: [] });
  });

  test.for([
    [
      "a crash loop",
      deployment("web", images.crashLoop),
      /CrashLoopBackOff.*Event BackOff.*cannot reach the database/s,
    ],
    ["a bad image", statefulSet("web", images.badImage), /ImagePullBackOff.*Event BackOff/s],
    ["a failed Job", job("web", images.failing), /BackoffLimitExceeded.*exit code 1.*cannot reach the database/s],
  ] as const)("%s fails before the timeout, with the Pod's reason", async ([, workload, reason]) => {
    const { errors } = await project([workload]).run("apply");
    expect(errors).toMatchObject([{ code: "unhealthy", message: expect.stringMatching(reason) }]);
  });

  test.for([
    ["Deployment", deployment],
    ["DaemonSet", daemonSet],
  ] as const)("a crashing %s is cured by the next release", async ([, workload]) => {
    const app = project([workload("web", images.crashLoop)]);
    expect(codes(await app.run("apply"))).toEqual(["unhealthy"]);
    expect(codes(await app.set(workload("web")).run("apply"))).toEqual([]);
  });

  test("a StatefulSet that its broken Pod holds up says how to free it", async () => {
    const app = project([statefulSet("db", images.crashLoop)]);
    await app.run("apply");
    await app.set(statefulSet("db")).apply({ wait: false });
    const explanation = async () => (await app.run("validate")).errors[0]?.message ?? "";
    expect(await until(async () => /Run: .*/.exec(await explanation())?.[0])).toBe(
      `Run: kubectl delete pod -n ${app.name} db-0`,
    );
  });

  test("a Job that removes itself is seen to end, and is not run again", async () => {
    const app = project([job("once", {}, { spec: { ttlSecondsAfterFinished: 0 } })]);
    await app.apply();
    await until(async () => !(await app.live(job("once"))));
    expect((await app.plan()).changes).toEqual([]);
  });

  test("a step waits until those that it depends on are ready", async () => {
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "later", manifests: "later.yaml", dependsOn: ["all"] },
    ];
    const app = project([deployment("db", images.heldRunning)], {
      config: { steps },
      files: { "later.yaml": configMap("later") },
    });
    const applying = app.apply();
    await reported(app, "0 of 1 Pods are available");
    expect(await app.live(configMap("later"))).toBeUndefined();
    await app.cluster.release(app.name, images.heldRunning);
    await applying;
    expect(await app.live(configMap("later"))).toBeDefined();
  });
});

describe.concurrent("custom resources", () => {
  async function withBox(config: object = {}) {
    const group = `${uniqueName()}.example`;
    const box = (size: number) => manifest(`${group}/v1`, "Box", "one", { spec: { size } });
    const app = project([crd(group, "Box"), box(1)]);
    await app.apply();
    const report = (status: object) => app.patch(box(1), { status }, "operator", "status");
    return { app: app.configure(config).set(crd(group, "Box"), box(2)), report };
  }

  test("are judged by conditions of their present generation", async () => {
    const { app, report } = await withBox();
    await report({ conditions: [{ type: "Ready", status: "True", observedGeneration: 1 }] });
    const applying = app.run("apply");
    await reported(app, "has not seen this revision");
    await report({ conditions: [{ type: "Ready", status: "False", observedGeneration: 2, reason: "Packing" }] });
    await reported(app, "Packing");
    await report({ conditions: [{ type: "Stalled", status: "True", observedGeneration: 2, message: "out of tape" }] });
    expect((await applying).errors[0]?.message).toContain("out of tape");
    await report({ conditions: [{ type: "Ready", status: "True", observedGeneration: 2 }] });
    await app.apply();
  });

  test("are judged by a healthPolicy where there is one", async () => {
    const policy = { kind: "Box", ready: "object.status.size == object.spec.size", failed: "object.status.size < 0" };
    const { app, report } = await withBox({ healthPolicy: [policy] });
    const applying = app.run("apply");
    await reported(app, "healthPolicy");
    await report({ size: -1 });
    expect(codes(await applying)).toEqual(["unhealthy"]);
    await report({ size: 2, conditions: [{ type: "Ready", status: "False" }] });
    await app.apply();
  });
});

describe.concurrent("a healthPolicy", () => {
  const withPolicy = (ready: string) =>
    project([deployment("web", images.crashLoop)], { config: { healthPolicy: [{ kind: "Deployment", ready }] } });

  test("overrides the built-in rule", async () => {
    expect((await withPolicy("object.status.updatedReplicas == 1").apply()).revision).toBe(1);
  });

  test.for(["object.status ==", "objekt.ready", "object.metadata.name", "nope(object)"])(
    "`%s` is an error",
    async (ready) => {
      const { errors } = await withPolicy(ready).run("apply");
      expect(errors[0]?.message).toContain("healthPolicy");
      expect(codes({ errors })).not.toContain("timeout");
    },
  );
});
