import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  actions,
  annotated,
  asApplied,
  claim,
  codes,
  configMap,
  crd,
  deployment,
  images,
  job,
  manifest,
  merged,
  secret,
  toolEnv,
} from "../rig/index.ts";
import { release } from "./releases.ts";

const quick = { skipAwait: true };
const web = (...names) => deployment("web", { env: names.map((name) => ({ name, value: "1" })) });
const hook = (name, phases, image) => annotated(job(name, image), { "helm.sh/hook": phases });
const envOf = async (app) => (await app.live(web())).spec.template.spec.containers[0].env.map(({ name }) => name);

describe.each([
  [4, "current"],
  [3, "oldest"],
])("Helm %i", (_, tools) => {
  beforeAll(() => void vi.stubEnv("PATH", toolEnv(tools).PATH));
  afterAll(() => void vi.unstubAllEnvs());

  test.concurrent("plans each object, does just that, undoes drift, and rolls back without the chart", async () => {
    const app = release([web("A", "B"), secret("key", { a: "first-marker" })], quick);
    await app.apply();
    expect((await app.plan({ full: true })).changes).toEqual([]);
    expect((await app.must("drift")).warnings).toEqual([]);

    app.template([web("B"), secret("key", { a: "second-marker" })]);
    const plan = await app.plan();
    expect(actions(plan)).toEqual(["update Deployment/web", "update Secret/key"]);
    expect(JSON.stringify(plan)).not.toMatch(/marker|c2Vjb25k/);
    expect((await app.apply()).changes).toEqual(asApplied(plan.changes));
    expect(await envOf(app)).toEqual(["B"]);
    expect((await app.plan()).changes).toEqual([]);

    await app.kubectl(["set", "env", "deployment/web", "B=2"]);
    expect((await app.plan()).changes).toMatchObject([{ drift: true, fields: [{ before: "2", after: "1" }] }]);

    app.write({ "app/Chart.yaml": null });
    await app.must("rollback");
    expect(await envOf(app)).toEqual(["A", "B"]);
    expect(await app.statuses()).toEqual(["superseded", "superseded", "deployed"]);
  });

  test.concurrent("an unapproved claim survives an upgrade and an uninstall", async () => {
    const rest = [claim("two"), configMap("stays"), hook("bye", "pre-delete")];
    const app = release([claim("one"), configMap("goes"), ...rest], quick);
    await app.apply();
    app.template(rest);
    expect(actions(await app.apply())).toEqual(["delete ConfigMap/goes", "orphan PersistentVolumeClaim/one"]);
    expect(actions(await app.must("destroy"))).toContain("hook Job/bye");
    for (const name of ["one", "two"]) expect((await app.live(claim(name))).metadata.deletionTimestamp).toBeUndefined();
    expect(await app.live(configMap("stays"))).toBeUndefined();
    expect(await app.live(job("bye"))).toBeDefined();
    expect(await app.kubectl(["get", "secrets", "-o", "name"])).toBe("");
  });

  test.concurrent("switching kinds keeps UIDs, drops dropped fields and leaves no release", async () => {
    const app = release([web("A", "B", "C")]).use("helm");
    await app.apply({ wait: false });
    const { uid } = (await app.live(web())).metadata;
    for (const [kind, names] of [
      ["helmRelease", ["B", "C"]],
      ["helm", ["C"]],
    ]) {
      app.use(kind).template([web(...names)]);
      await app.apply({ wait: false });
      expect((await app.live(web())).metadata.uid).toBe(uid);
      expect(await envOf(app)).toEqual(names);
      expect((await app.plan({ full: true })).changes).toEqual([]);
    }
    expect(await app.kubectl(["get", "secrets", "-o", "name"])).toBe("");
  });

  test.concurrent("templates see the revision and the operation, and the plan still comes to rest", async () => {
    const state = (note) => [configMap("a", { at: `${note} {{ .Release.Revision }} {{ .Release.IsUpgrade }}` })];
    const app = release(state("one"), quick);
    await app.apply();
    app.template(state("two"));
    await app.apply();
    expect((await app.live(configMap("a"))).data.at).toBe("two 2 true");
    expect((await app.plan()).changes).toEqual([]);
  });

  test.concurrent("crds/ is created once and kept, and a custom resource's drift is undone", async () => {
    const app = release([], { ...quick, helmReleaseSettings: { driver: "configmap" } });
    const group = `${app.name}.example.com`;
    const parcel = manifest(`${group}/v1`, "Parcel", "x", { spec: { size: 1 } });
    app.template([parcel]);
    app.write({ "app/crds/parcel.yaml": crd(group, "Parcel") });
    await app.apply();
    expect((await app.plan()).changes).toEqual([]);
    await app.patch(parcel, { spec: { size: 2 } });
    await app.apply();
    expect((await app.live(parcel)).spec.size).toBe(1);
    expect(actions(await app.must("destroy"))).toEqual(["delete Parcel/x"]);
    await app.kubectl(["delete", "crd", `parcels.${group}`]);
  });

  test.concurrent("what only a failed revision set is removed, in time for Helm's wait", async () => {
    const broken = (object) =>
      merged(object, { spec: { template: { spec: { initContainers: [{ name: "x", image: images.crashLoop }] } } } });
    const app = release([]);
    // An install, and then an upgrade.
    for (const _ of [1, 2]) {
      app.template([broken(web("A", "B")), secret("key", { a: "1", b: "2" })]);
      expect(codes(await app.run("apply"))).toEqual(["unhealthy"]);
      app.template([web("A"), secret("key", { a: "1" })]);
      expect(actions(await app.apply())).toEqual(["update Deployment/web", "update Secret/key"]);
      expect(await envOf(app)).toEqual(["A"]);
      expect(Object.keys((await app.live(secret("key"))).data)).toEqual(["a"]);
    }
  });

  test.concurrent("a failed pre-upgrade hook keeps every later change from the objects", async () => {
    const app = release([web("A")], quick);
    await app.apply();
    for (const name of ["B", "C"]) {
      app.template([web(name), hook("migrate", "pre-upgrade", images.failing)]);
      expect(codes(await app.run("apply"))).toEqual(["helm-failed"]);
    }
    expect(await envOf(app)).toEqual(["A"]);
  });

  test.concurrent("atomic undoes a failed upgrade", async () => {
    const app = release([configMap("a", { v: "1" }), configMap("dropped")], { atomic: true });
    await app.apply();
    app.template([configMap("a", { v: "2" }), hook("check", "post-upgrade", images.failing)]);
    expect(codes(await app.run("apply"))).toEqual(["helm-failed"]);
    expect((await app.live(configMap("a"))).data.v).toBe("1");
    expect(await app.statuses()).toEqual(["superseded", "failed", "deployed"]);
    expect(await app.helm("get", "manifest", "web")).toContain("name: dropped");
  });
});

test.concurrent("a revision made by hand is drift, and one that someone else left pending is an error", async () => {
  const app = release([configMap("a")], quick);
  await app.apply();
  await app.helm("upgrade", "web", "./app");
  expect(actions(await app.plan())).toEqual(["update ConfigMap/a"]);
  await app.kubectl(["label", "--overwrite", "secret", "sh.helm.release.v1.web.v2", "status=pending-upgrade"]);
  expect(codes(await app.run("apply"))).toEqual(["helm-busy"]);
});

test.concurrent("Helm deletes a hook that holds data only with approval", async () => {
  const data = annotated(claim("data"), { "helm.sh/hook": "pre-install,pre-upgrade,pre-delete" });
  const app = release([configMap("a"), data], quick);
  await app.apply();
  const { uid } = (await app.live(data)).metadata;
  app.template([configMap("a", { v: "2" }), data]);
  for (const command of ["apply", "destroy"]) expect(codes(await app.run(command))).toEqual(["blocked"]);
  expect((await app.live(data)).metadata.uid).toBe(uid);
  expect(actions(await app.apply({ allowDelete: true }))).toContain("replace PersistentVolumeClaim/data");
  expect((await app.live(data)).metadata.uid).not.toBe(uid);
});

test.concurrent("a release made by hand is taken over, and what git lacks passes the guards", async () => {
  const app = release([configMap("a"), configMap("extra"), claim("data")], quick);
  await app.helm("install", "web", "./app", "--create-namespace");
  app.template([configMap("a")]);
  const expected = ["delete ConfigMap/extra", "orphan PersistentVolumeClaim/data", "update ConfigMap/a"];
  expect(actions(await app.apply())).toEqual(expected);
  expect((await app.live(claim("data"))).metadata.deletionTimestamp).toBeUndefined();
  await app.helm("uninstall", "web");
  expect(actions(await app.apply())).toContain("create ConfigMap/a");
});

test.concurrent("a post-renderer and an image override reach the release, and a missing option is named", async () => {
  const app = release([web("A")], { ...quick, postrender: ["sed", "s/name: A/name: Z/"], description: "by git" });
  await app.apply({ images: [{ image: "registry.example/app", resultImage: "registry.example/app:2" }] });
  expect(await envOf(app)).toEqual(["Z"]);
  expect(await app.helm("get", "manifest", "web")).toContain("registry.example/app:2");
  expect(await app.helm("history", "web")).toContain("by git");
  expect(codes(await app.run("render", { untrusted: true }))).toEqual(["untrusted"]);
  expect(codes(await app.use("helmRelease", { disableCRDHooks: true }).run("plan"))).toEqual(["helm-lacks"]);
});
