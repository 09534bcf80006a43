import { setTimeout } from "node:timers/promises";
import { formatEvent } from "@fairlead/report";
import { afterAll, beforeAll, describe, test } from "vitest";
import { actions, codes, images } from "../rig/index.ts";
import { CanaryApp } from "./app.ts";
import { ROUTERS, startRoutedCluster } from "./routers.ts";
import { breaches, distinct, witness } from "./witness.ts";

let cluster;
beforeAll(async () => {
  cluster = await startRoutedCluster();
});
afterAll(() => cluster?.stop());

const weights = (moments) => distinct(moments.map(({ weight }) => weight));

test.concurrent("a change that progress does not show repeats no line", async ({ expect }) => {
  const [traffic, , base] = ROUTERS[0];
  const app = await CanaryApp.deployed(base, { traffic, step: 50, interval: "1h" }, { cluster });
  const cancel = new AbortController();
  const running = app.edit({ imageTag: "2" }).run("apply", { signal: cancel.signal });
  await app.reached(50);
  await app.kubectl(["scale", "deployment/api", "--replicas=3"]);
  await setTimeout(1500);
  cancel.abort();
  await running;
  const lines = app.events.filter(({ type }) => type === "canary").map(formatEvent);
  expect(lines).toEqual([...new Set(lines)]);
});

describe.concurrent.for(ROUTERS)("a canary by %s weights", { timeout: 240_000 }, ([traffic, router, base]) => {
  test("is never ahead of its ready Pods, with a kill at each step", async ({ expect }) => {
    const app = await CanaryApp.deployed(base, { traffic, interval: "300ms" }, { cluster });
    const replay = await witness(app, router);
    expect(actions(await app.edit({ imageTag: "2" }).plan())).toEqual(["update Deployment/api"]);
    expect(await app.applyWithKills()).toEqual(["25%", "50%", "75%", "100%", "releasing"]);
    const moments = replay();
    expect(breaches(moments, 4)).toEqual([]);
    expect(weights(moments)).toEqual([undefined, 0, 25, 50, 75, 100, undefined]);
    expect([await app.deployments(), await app.names("services")]).toEqual([["api acme/api:2 4"], ["api"]]);
    const plan = await app.plan({ full: true });
    expect([actions(plan), plan.unfinished]).toEqual([[], undefined]);
  });

  test("gives no traffic to Pods that never become ready", async ({ expect }) => {
    const app = await CanaryApp.deployed(base, { traffic }, { cluster });
    const replay = await witness(app, router);
    expect(codes(await app.edit({ image: images.crashLoop }).run("apply"))).toEqual(["release-bad", "unhealthy"]);
    expect(weights(replay())).toEqual([undefined, 0, undefined]);
    expect(actions(await app.edit({}).plan({ full: true }))).toEqual([]);
  });

  test("goes by weights under poke-images too, and takes them back from Pods that are lost", async ({ expect }) => {
    const app = await CanaryApp.deployed(base, { traffic, step: 50, interval: "1h" }, { cluster });
    const replay = await witness(app, router);
    const cancel = new AbortController();
    const running = app.edit({ imageTag: "2" }).run("apply", { signal: cancel.signal, deployMode: "poke-images" });
    await app.reached(50);
    await app.kubectl(["create", "quota", "full", "--hard=pods=0"]);
    await app.kubectl(["wait", "quota/full", "--for=jsonpath={.status.hard.pods}=0"]);
    await app.kubectl(["delete", "pods", "--selector=fairlead.dev/role=target"]);
    await app.reached(0);
    cancel.abort();
    await running;
    const seen = weights(replay());
    expect([Math.max(...seen.slice(1)), seen.at(-1)]).toEqual([50, 0]);
  });

  test("finishes an abort that was killed on its way back", async ({ expect }) => {
    const app = await CanaryApp.deployed(base, { traffic, step: 50, interval: "1h" }, { cluster });
    const replay = await witness(app, router);
    await app.edit({ imageTag: "2" }).applyUntil((stderr) => stderr.includes("with 50%"));
    const cancel = new AbortController();
    await app.run("abort", { signal: cancel.signal, onEvent: ({ type }) => type === "canary" && cancel.abort() });
    expect(codes(await app.run("apply"))).toEqual(["canary-failed", "release-bad"]);
    const moments = replay();
    expect(breaches(moments, 4)).toEqual([]);
    expect(weights(moments)).toEqual([undefined, 0, 50, 0, undefined]);
    expect([await app.deployments(), await app.names("services")]).toEqual([["api acme/api:1 4"], ["api"]]);
  });
});
