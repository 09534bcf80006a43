import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  chart,
  codes,
  configMap,
  images,
  job,
  manifest,
  type Project,
  project,
} from "../rig/index.ts";
import { until } from "./until.ts";

const hook = (object: object, phases: string, more: Record<string, string> = {}, prefix = "fairlead.dev") =>
  annotated(
    object,
    Object.fromEntries(Object.entries({ "": phases, ...more }).map(([key, value]) => [`${prefix}/hook${key}`, value])),
  );
const main = (v: string) => configMap("main", { v });

/** The names of what was written since the last call, in order. */
const written = ({ events, name }: Project) =>
  events
    .splice(0)
    .flatMap((event) => (event.type === "changed" && !event.id.endsWith(name) ? event.id.split(":").at(-1) : []));

describe.concurrent("hooks", () => {
  test("for a deletion stay on record when they are not waited for", async () => {
    const app = project([main("1"), hook(configMap("farewell"), "pre-delete")]);
    await app.apply();
    expect((await app.must("destroy", { wait: false })).warnings).toMatchObject([{ code: "hook-left" }]);
    expect(actions(await app.must("destroy", { wait: false }))).toEqual(["delete ConfigMap/farewell"]);
    expect((await app.must("destroy")).changes).toEqual([]);
  });

  test.for(["fairlead.dev", "helm.sh"])("under %s run in their own phase, and only on a change", async (prefix) => {
    const phases = ["install", "upgrade", "rollback", "delete"].flatMap((event) => [`pre-${event}`, `post-${event}`]);
    const hooks = [...phases, "test"].map((phase) =>
      hook(configMap(phase), phase, { "-delete-policy": "hook-succeeded" }, prefix),
    );
    const config = {
      steps: [
        { name: "all", ...(prefix === "helm.sh" ? { helm: { chart: "./chart" } } : { manifests: "chart/templates" }) },
      ],
    };
    const app = project([], { config, files: chart("chart", [main("1"), ...hooks]) });
    expect(actions(await app.plan())).toEqual(expect.arrayContaining(["hook ConfigMap/pre-install"]));
    await app.apply();
    expect(written(app)).toEqual(["pre-install", "main", "post-install"]);
    expect(await app.apply()).toMatchObject({ revision: 1, changes: [] });
    app.write(chart("chart", [main("2"), ...hooks]));
    await app.apply();
    expect(written(app)).toEqual(["pre-upgrade", "main", "post-upgrade"]);
    await app.must("rollback");
    expect(written(app)).toEqual(["pre-rollback", "main", "post-rollback"]);
    await app.must("destroy");
    expect(written(app)).toEqual(["pre-delete", "main", "post-delete"]);
    expect(await app.kubectl(["get", "configmaps", "-l", "fairlead.dev/owner", "-o", "name"])).toBe("");
    await app.apply();
    expect(written(app)).toEqual(["pre-install", "main", "post-install"]);
  });

  test("run by weight, each to its end", async () => {
    const app = project([
      main("1"),
      hook(job("a"), "pre-apply", { "-weight": "10" }),
      hook(job("b"), "pre-apply", { "-weight": "2" }),
      hook(
        manifest("v1", "Pod", "c", { spec: { ...job("c").spec.template.spec, serviceAccountName: "d" } }),
        "pre-apply",
      ),
      hook(manifest("v1", "ServiceAccount", "d"), "pre-apply", { "-weight": "-5" }),
    ]);
    await app.apply();
    expect(written(app)).toEqual(["d", "c", "b", "a", "main"]);
    expect((await app.live(job("a"))).status.succeeded).toBe(1);
  });

  test("show an edit to themselves, and are made anew", async () => {
    const migrate = (command: string) => hook(job("migrate", { command: [command] }), "pre-install,pre-upgrade");
    const app = project([main("1"), migrate("one")]);
    await app.apply();
    const { uid } = (await app.live(job("migrate"))).metadata;
    expect((await app.set(main("1"), migrate("two")).apply()).changes).toMatchObject([
      { action: "hook", reason: "pre-upgrade", fields: [{ before: "one", after: "two" }] },
    ]);
    expect((await app.live(job("migrate"))).metadata.uid).not.toBe(uid);
    expect((await app.plan()).changes).toEqual([]);
    expect(actions(await app.set(main("1")).apply())).toEqual(["delete Job/migrate"]);
  });

  test("say so when an edit to them runs nothing now", async () => {
    const seed = (v: string) => hook(configMap("seed", { v }), "pre-install");
    const app = project([main("1"), seed("1")]);
    await app.apply();
    expect(await app.set(main("1"), seed("2")).plan()).toMatchObject({
      changes: [],
      warnings: [{ code: "hook-not-run" }],
    });
  });

  test("stop the release when a pre-hook fails, and run again on the next", async () => {
    const migrate = (image: string) => hook(job("migrate", image), "pre-upgrade");
    const app = project([main("1"), configMap("old"), migrate("a:1")]);
    await app.apply();
    const { errors, changes } = await app.set(main("2"), migrate(images.failing)).run("apply");
    expect(errors[0]?.message).toMatch(/cannot reach the database.*pre-upgrade/s);
    expect(changes).toEqual([]);
    expect((await app.live(main("1"))).data.v).toBe("1");
    expect(await app.live(job("migrate"))).toBeDefined();
    expect(actions(await app.set(main("2"), migrate("a:2")).apply())).toEqual([
      "delete ConfigMap/old",
      "hook Job/migrate",
      "update ConfigMap/main",
    ]);
  });

  test("are removed on failure if they ask, and a failed install stays an install", async () => {
    const check = (image: string) => hook(job("check", image), "post-install", { "-delete-policy": "hook-failed" });
    const app = project([main("1"), check(images.failing)]);
    expect(codes(await app.run("apply"))).toEqual(["unhealthy"]);
    expect(await app.live(job("check"))).toBeUndefined();
    expect(actions(await app.set(main("1"), check("a:1")).apply())).toEqual(["hook Job/check"]);
    expect(await app.live(job("check"))).toBeDefined();
  });

  test("keep a destroy from deleting when a pre-delete hook fails", async () => {
    const app = project([main("1"), hook(job("backup", images.failing), "pre-delete")]);
    await app.apply();
    expect(codes(await app.run("destroy"))).toEqual(["unhealthy"]);
    expect(await app.live(main("1"))).toBeDefined();
  });

  test("are rejoined after an interruption, not run twice", async () => {
    const app = project([main("1"), hook(job("migrate", images.heldRunning), "pre-apply")]);
    const interruption = new AbortController();
    const first = app.run("apply", { signal: interruption.signal });
    await until(() => app.live(job("migrate")));
    interruption.abort();
    expect(codes(await first)).toEqual(["cancelled"]);
    const { uid } = (await app.live(job("migrate"))).metadata;
    await app.cluster.release(app.name, images.heldRunning);
    await app.apply();
    expect((await app.live(job("migrate"))).metadata.uid).toBe(uid);
  });

  test("are started but not awaited with noWait", async () => {
    const app = project([main("1"), hook(job("slow", images.heldRunning), "pre-apply")], { config: { noWait: true } });
    await app.apply();
    expect(written(app)).toEqual(["slow", "main"]);
  });

  test("that are unknown or malformed fail the plan", async () => {
    const app = project([
      hook(configMap("a"), "crd-install", {}, "helm.sh"),
      hook(configMap("b"), "pre-install", { "-weight": "first" }),
      hook(configMap("c"), "pre-install", { "-delete-policy": "never" }),
      hook(job("d", { comand: ["x"] }), "post-install"),
    ]);
    expect(codes(await app.run("plan"))).toEqual(["invalid", ...Array(3).fill("unsupported-hook")]);
  });
});
