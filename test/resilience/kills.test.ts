import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { actions, configMap, deployment, images, job, merged } from "../rig/index.ts";
import { hook, nth, stage, until, writeTo } from "./stage.ts";

const versioned = (version: number) => ["a", "b"].map((name) => configMap(name, { version: String(version) }));
const held = `${images.heldRunning}:1`;

describe.concurrent("a hook that a killed run started", () => {
  const cases = [
    ["pre-apply", "apply"],
    ["post-apply", "apply"],
    ["pre-delete", "destroy"],
    ["post-delete", "destroy"],
  ] as const;
  test.for(cases)("is rejoined: %s", async ([phase, command], context) => {
    const scene = await stage(context, [configMap("a"), hook("work", phase, held)]);
    const { app, proxy } = scene;
    if (command === "destroy") await app.apply();
    await scene.kill([command], writeTo("/jobs/work"));

    proxy.requests.length = 0;
    const next = app.must(command);
    await until(() => proxy.requests.some(({ watch, path }) => watch && path.endsWith("/jobs")));
    await app.cluster.release(app.name, held);
    expect(actions(await next).filter((action) => action.includes("Job"))).toEqual(["hook Job/work"]);
    expect(scene.creations("/jobs/work")).toBe(0);
    if (command === "destroy") expect(await app.live(job("work"))).toBeUndefined();
    else expect((await app.plan()).changes).toEqual([]);
  });

  test("is cleaned up, and not run again, if it had finished", async (context) => {
    const scene = await stage(context, [configMap("a"), hook("work", "pre-apply", "work:1", "hook-succeeded")]);
    await scene.kill(["apply"], writeTo("/jobs/work", "DELETE"), "before");
    await scene.app.apply();
    expect(scene.creations("/jobs/work")).toBe(1);
    expect(await scene.app.live(job("work"))).toBeUndefined();
  });

  test("does not remove itself before its end is on record", async (context) => {
    const work = merged(hook("work", "pre-apply", "work:1"), { spec: { ttlSecondsAfterFinished: 0 } });
    const scene = await stage(context, [configMap("a"), work]);
    const { app } = scene;
    await scene.kill(["apply"], writeTo("/jobs/work"));
    await until(async () => {
      const live = await app.live(work);
      return !live || (live.status.completionTime && live.spec.ttlSecondsAfterFinished === undefined);
    });
    await app.apply();
    expect(scene.creations("/jobs/work")).toBe(1);
    await until(async () => !(await app.live(work)));
  });
});

describe.concurrent("after a kill", () => {
  test("a rollback to the oldest stored release is finished, and the apply says that it is on hold", async (context) => {
    const scene = await stage(context, [], { config: { maxHistory: 2 } });
    const { app } = scene;
    for (const version of [1, 2]) await app.set(...versioned(version)).apply();
    await scene.kill(["rollback", "--revision", "1"], writeTo("/configmaps/a"), "before");

    expect(await app.set(...versioned(3)).apply()).toMatchObject({ status: "skipped", hold: { restores: 1 } });
    for (const object of versioned(1)) expect((await app.live(object)).data).toEqual(object.data);
    expect((await scene.phases()).at(-1)).toBe("4 succeeded");
  });

  test("a rollback that is run again returns to the same release", async (context) => {
    const scene = await stage(context, []);
    const { app } = scene;
    for (const version of [1, 2]) await app.set(...versioned(version)).apply();
    await scene.kill(["rollback"], writeTo("/configmaps/a"));
    await app.must("rollback");
    for (const object of versioned(1)) expect((await app.live(object)).data).toEqual(object.data);
  });

  test("a destroy is finished", async (context) => {
    const objects = [...versioned(1), deployment("web")];
    const scene = await stage(context, objects);
    await scene.app.apply();
    await scene.kill(["destroy"], writeTo("/web", "DELETE"));
    await scene.app.must("destroy");
    for (const object of objects) expect(await scene.app.live(object)).toBeUndefined();
    expect((await scene.ledger()).resources).toEqual([]);
  });

  test("a rollout that was not awaited is awaited, though the plan is empty", async (context) => {
    const scene = await stage(context, [deployment("web", images.crashLoop)]);
    await scene.kill(["apply"], writeTo("/web"));
    expect(await scene.app.plan()).toMatchObject({ changes: [], unfinished: 1 });
    expect((await scene.app.run("apply")).errors).toMatchObject([{ code: "unhealthy" }]);
  });

  test.for([".ledger", ".spec-1"])("a renamed target leaves no record behind: at %s", async (record, context) => {
    const scene = await stage(context, versioned(1));
    const { app } = scene;
    await app.apply();
    app.configure({ targets: { main: undefined, next: { namespace: app.name, previousNames: ["main"] } } });
    await scene.kill(["apply"], writeTo(record, "DELETE"), "before", ["main", "next"]);
    expect((await app.apply()).revision).toBe(2);
    expect([await scene.records(), await scene.lease()]).toEqual([[], undefined]);
  });

  test("a spec that no release came to name is removed", async (context) => {
    const scene = await stage(context, versioned(1));
    await scene.app.apply({ commit: "one" });
    scene.app.set(...versioned(2));
    await scene.kill(["apply"], writeTo(".ledger"), "before");
    await scene.app.set(...versioned(1)).apply({ commit: "three" });
    expect(await scene.records()).toEqual(["ledger", "spec-1"]);
  });

  test("releases over 1 MiB are restored, and the history is capped with no chunk left", async (context) => {
    const large = () =>
      ["a", "b"].map((name) =>
        configMap(name, { blob: randomBytes(560_000).toString("base64").replace(/.{76}/g, "$&\n") }),
      );
    const first = large();
    const scene = await stage(context, first, { config: { maxHistory: 2 } });
    const { app } = scene;
    await app.apply();
    expect(await scene.records()).toHaveLength(3);
    app.set(...large());
    await scene.kill(["apply"], nth(1, writeTo("/secrets")));
    await app.set(...versioned(2)).apply();
    await app.must("rollback");
    expect((await app.live(first[0])).data.blob === first[0].data.blob).toBe(true);
    await app.must("resume");
    for (const version of [4, 5]) await app.set(...versioned(version)).apply();
    expect(await scene.records()).toEqual(["ledger", "spec-4", "spec-5"]);
  });
});
