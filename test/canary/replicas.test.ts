import { describe, test } from "vitest";
import { appStep } from "../platform/apps.ts";
import { until } from "../promises/until.ts";
import { actions, codes, images } from "../rig/index.ts";
import { CanaryApp } from "./app.ts";
import { breaches, distinct, witness } from "./witness.ts";

const SLOW = { interval: "1h" };
const shares = (app) => distinct(app.progress.map(({ next }) => next.trafficPercentage));

describe.concurrent("a canary by replica ratio", { timeout: 240_000 }, () => {
  test("plans the final state, moves in steps, and leaves nothing behind", async ({ expect }) => {
    const app = await CanaryApp.deployed();
    expect(app.progress).toEqual([]);
    const plan = await app.edit({ imageTag: "2" }).plan();
    expect(actions(plan)).toEqual(["update Deployment/api"]);
    expect(plan.changes[0].reason).toContain("as a canary");
    const replay = await witness(app);
    expect(actions(await app.apply())).toEqual(actions(plan));
    expect(breaches(replay(), 4)).toEqual([]);
    expect(shares(app)).toEqual(expect.arrayContaining([0, 25, 50, 75, 100]));
    expect(distinct(app.progress.map(({ next }) => `${next.role} ${next.state}`))).toEqual([
      "target new",
      "target canarying",
      "active releasing",
      "active released",
    ]);
    expect(await app.deployments()).toEqual(["api acme/api:2 4"]);
    expect(actions(await app.plan({ full: true }))).toEqual([]);
    app.events.length = 0;
    await app.edit({ imageTag: "2", scale: { min: 3 } }).apply();
    expect(app.progress).toEqual([]);
  });

  test("keeps its capacity through a kill at each step, and is finished by the next run", async ({ expect }) => {
    const app = await CanaryApp.deployed({}, { interval: "300ms" });
    const replay = await witness(app);
    const stages = await app.edit({ imageTag: "2" }).applyWithKills();
    expect(stages).toEqual(expect.arrayContaining(["25%", "50%", "75%", "100%", "releasing"]));
    expect(breaches(replay(), 4)).toEqual([]);
    expect(await app.deployments()).toEqual(["api acme/api:2 4"]);
    const plan = await app.plan();
    expect([actions(plan), plan.unfinished]).toEqual([[], undefined]);
  });

  test("reports crashing Pods, and does not try the release again until asked", async ({ expect }) => {
    const app = await CanaryApp.deployed();
    const replay = await witness(app);
    const failed = await app.edit({ image: images.crashLoop }).run("apply");
    expect(codes(failed)).toEqual(["release-bad", "unhealthy"]);
    expect(JSON.stringify(failed.errors)).toContain("cannot reach the database");
    expect((await app.cli(["trace"])).stdout).toMatch(/First failure: Pod\/api-canary-.*CrashLoopBackOff/);
    expect(app.progress.at(-1).next).toMatchObject({
      role: "bad",
      state: "bad",
      podErrors: [{ reason: "CrashLoopBackOff" }],
    });
    expect(breaches(replay(), 4)).toEqual([]);
    expect(await app.deployments()).toEqual(["api acme/api:1 4"]);

    expect((await app.plan()).warnings.map(({ code }) => code)).toEqual(["release-bad"]);
    expect(codes(await app.run("apply"))).toEqual(["release-bad"]);
    expect((await app.must("releases")).releases).toHaveLength(2);
    await app.steer("resume");
    expect(codes(await app.run("apply"))).toContain("unhealthy");
  });

  test("never writes the count that an autoscaler holds", async ({ expect }) => {
    const app = await CanaryApp.deployed({ scale: { min: 2, max: 12 } });
    await app.kubectl(["scale", "deployment/api", "--replicas=3"]);
    await app.kubectl(["rollout", "status", "deployment/api"]);
    const replay = await witness(app);
    await app.edit({ imageTag: "2" }).apply();
    expect(Math.min(...replay().map(({ active }) => active))).toBe(3);
    expect(shares(app)).toEqual(expect.arrayContaining([25, 50, 75]));
    expect(await app.deployments()).toEqual(["api acme/api:2 3"]);
  });

  test("gives new files and secrets to the canary alone, and an abort reaches the run", async ({ expect }) => {
    const config = (text) => ({
      files: { "/etc/motd": { content: text } },
      secrets: { key: { type: "opaque", data: { key: `${text}-secret-value` } } },
      env: [{ name: "KEY", value: "secret://key/key" }],
    });
    const app = await CanaryApp.deployed(config("old"), SLOW);
    const running = app.edit(config("new")).run("apply");
    await app.reached(25);
    const read = (name) => app.kubectl(["get", name, "-o=json"]).then(JSON.parse);
    expect(Object.values((await read("configmap/api-files")).data)).toEqual(["old"]);
    expect(Object.values((await read("configmap/api-files-canary")).data)).toEqual(["new"]);
    expect(atob((await read("secret/api-key")).data.key)).toBe("old-secret-value");
    expect(JSON.stringify((await read("deployment/api-canary")).spec)).toMatch(/api-key-canary.*api-files-canary/);

    await app.steer("abort");
    expect(codes(await running)).toEqual(["canary-aborted", "release-bad"]);
    expect([await app.names("configmaps"), await app.names("secrets")]).toEqual([["api-files"], ["api-key"]]);
    expect(codes(await app.run("apply"))).toEqual(["release-bad"]);
  });

  test("a pause holds a live run at its step until it is promoted", async ({ expect }) => {
    const app = await CanaryApp.deployed();
    const running = app.edit({ image: images.heldRunning }).apply();
    await until(() => app.progress.length > 0);
    await until(async () => (await app.deployments()).some((line) => /^api-canary .* 1$/.test(line)));
    expect((await app.steer("pause")).canaries).toMatchObject([{ paused: true }]);
    await app.cluster.release(app.name, `${images.heldRunning}:1`);
    await until(() => app.progress.some(({ paused, next }) => paused && next.numAvailable === 1));
    expect((await app.must("releases")).canaries).toMatchObject([
      { paused: true, previous: { numDesired: 4 }, next: { numDesired: 1 } },
    ]);
    await app.steer("promote");
    await running;
    expect(await app.deployments()).toEqual([`api ${images.heldRunning}:1 4`]);
    expect((await app.run("pause")).status).toBe("skipped");
  });

  test.for([
    ["promote", "api acme/api:2 4"],
    ["abort", "api acme/api:1 4"],
  ])("%s works when no run is alive", async ([command, left], { expect }) => {
    const app = await CanaryApp.deployed({}, { ...SLOW, step: 50 });
    const replay = await witness(app);
    await app.edit({ imageTag: "2" }).applyUntil((stderr) => stderr.includes("with 50%"));
    await app.must("pause");
    expect((await app.plan()).warnings.map(({ code }) => code)).toEqual(["canary-paused"]);
    await app.edit({ imageTag: "3" }).steer(command);
    expect(breaches(replay(), 4)).toEqual([]);
    expect(await app.deployments()).toEqual([left]);
  });

  test("keeps the canary serving for as long as the old Pods cannot come back", async ({ expect }) => {
    const app = await CanaryApp.deployed({}, { ...SLOW, step: 100 });
    const replay = await witness(app);
    await app.edit({ imageTag: "2" }).applyUntil((stderr) => stderr.includes("with 100%"));
    await app.kubectl(["create", "quota", "full", "--hard=pods=0"]);
    expect(codes(await app.run("abort", { timeoutMs: 1000 }))).toEqual(["timeout"]);
    expect(await app.deployments()).toEqual(["api acme/api:1 4", "api-canary acme/api:2 4"]);
    await app.kubectl(["delete", "quota", "full"]);
    expect(codes(await app.run("apply"))).toEqual(["canary-failed", "release-bad"]);
    expect(breaches(replay(), 4)).toEqual([]);
    expect(await app.deployments()).toEqual(["api acme/api:1 4"]);
  });

  test("grows with the autoscaler, and stays paused from run to run until a newer release", async ({ expect }) => {
    const app = await CanaryApp.deployed({ scale: { min: 1, max: 12 } }, { ...SLOW, step: 50 });
    const cancel = new AbortController();
    const running = app.edit({ imageTag: "2" }).run("apply", { signal: cancel.signal });
    await app.reached(50);
    await app.kubectl(["scale", "deployment/api", "--replicas=3"]);
    await until(() => app.progress.at(-1).next.numAvailable === 3);
    await app.must("pause");
    cancel.abort();
    await running;
    expect(codes(await app.run("apply", { timeoutMs: 1000 }))).toEqual(["canary-paused"]);
    const replay = await witness(app);
    await app.edit({ imageTag: "3", rollout: { canary: { step: 50, interval: "0s" } } }).apply();
    expect(breaches(replay(), 3)).toEqual([]);
    expect(await app.deployments()).toEqual(["api acme/api:3 3"]);
  });

  test("fails a release whose container restarts, and copies a generated password as it is", async ({ expect }) => {
    const login = (username) => ({
      secrets: { login: { type: "basic", data: { username } } },
      env: [{ name: "PASSWORD", value: "secret://login/password" }],
    });
    const app = await CanaryApp.deployed({ scale: { min: 1 }, ...login("first-user") }, { step: 10, interval: "2s" });
    const running = app.edit(login("second-user")).run("apply");
    await app.reached(50);
    const path = `/api/v1/namespaces/${app.name}`;
    const { items } = await app.cluster.get(`${path}/secrets`);
    expect(items).toHaveLength(2);
    expect(items[1].data).toEqual({ password: items[0].data.password, username: btoa("second-user") });
    const [pod] = (await app.cluster.get(`${path}/pods?labelSelector=fairlead.dev/role=target`)).items;
    const [container] = pod.status.containerStatuses;
    await until(async () => {
      container.restartCount++;
      await app.cluster.api("PATCH", `${path}/pods/${pod.metadata.name}/status`, {
        status: { containerStatuses: [container] },
      });
      return app.progress.at(-1).next.role === "bad";
    });
    expect(JSON.stringify((await running).errors)).toContain("containers restarted");
    expect(codes(await app.run("apply"))).toEqual(["release-bad"]);
  });

  test("shows a digest of its config that nobody else can work out", async ({ expect }) => {
    const digestOf = async () => {
      const app = await CanaryApp.deployed({ scale: { min: 1 } }, { step: 100 });
      await app.edit({ imageTag: "2" }).apply();
      return app.progress[0].next.config;
    };
    expect(new Set(await Promise.all([digestOf(), digestOf()])).size).toBe(2);
  });

  test("a revert plans the deletion of what a killed ramp left, and a destroy takes it too", async ({ expect }) => {
    const app = await CanaryApp.deployed({}, SLOW);
    const replay = await witness(app);
    const steps = [appStep({ ...app.base, env: [{ name: "LOGIN", value: "${{ args.password }}" }] })];
    const interrupt = () =>
      app.configure({ args: { password: "only-in-the-canary" }, steps }).applyUntil((log) => log.includes("with 25%"));
    await interrupt();
    const reverted = await app.edit({}).apply();
    expect(actions(reverted)).toEqual(["delete Deployment/api-canary", "update Deployment/api"]);
    expect(JSON.stringify(reverted)).not.toContain("only-in-the-canary");
    expect(breaches(replay(), 4)).toEqual([]);
    expect(await app.deployments()).toEqual(["api acme/api:1 4"]);
    await interrupt();
    expect((await app.run("validate")).unfinished).toBe(4);
    const autoscaled = await app.edit({ imageTag: "2", scale: { min: 4, max: 8 } }).plan();
    expect(autoscaled.changes.flatMap(({ fields }) => fields)).toContainEqual({
      path: "spec.replicas",
      before: 3,
      after: 4,
    });
    await app.must("destroy");
    expect(await app.deployments()).toEqual([]);
  });
});
