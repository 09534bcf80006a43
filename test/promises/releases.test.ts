import { describe, expect, test } from "vitest";
import { actions, codes, configMap, deployment, images, type Project, project, service } from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";

const wait = false;
const main = (v: string) => configMap("main", { v });
const versionOf = async (app: Project) => (await app.live(main(""))).data.v;
const imageOf = async (app: Project) => (await app.live(deployment("web"))).spec.template.spec.containers[0].image;
const phases = async (app: Project) => (await app.must("releases")).releases?.map(({ phase }) => phase);

describe.concurrent("a rollback", () => {
  test("restores the previous release as a new revision, and holds until resume", async () => {
    const app = project([main("1"), configMap("old")]);
    await app.apply();
    expect(codes(await app.run("rollback"))).toEqual(["no-release"]);
    await app.set(main("2"), configMap("new")).apply();
    const result = await app.must("rollback");
    expect([result.revision, ...actions(result)]).toEqual([
      3,
      "create ConfigMap/old",
      "delete ConfigMap/new",
      "update ConfigMap/main",
    ]);
    expect((await app.plan()).hold).toMatchObject({ restores: 1 });
    expect(await app.apply()).toMatchObject({ status: "skipped", changes: [] });
    await app.must("resume");
    expect(await versionOf(app)).toBe("1");
    expect(await app.apply()).toMatchObject({ revision: 4 });
    expect(codes(await app.run("rollback", { revision: 9 }))).toEqual(["no-release"]);
    await app.must("rollback", { revision: 1 });
    expect(await versionOf(app)).toBe("1");
  });

  test("is offered after a failure, and returns to the last good release", async () => {
    const app = project([deployment("web", "a:1")]);
    await app.apply();
    const { warnings } = await app.set(deployment("web", images.crashLoop)).run("apply");
    expect(warnings[0]?.message).toContain("fairlead rollback -C . --target main --revision 1");
    await app.must("rollback");
    expect(await imageOf(app)).toBe("a:1");
    expect(await phases(app)).toEqual(["succeeded", "failed", "succeeded"]);
  });

  test("follows a failure at once with onFailure: rollback, and holds nothing", async () => {
    const app = project([deployment("web", "a:1")], { config: { onFailure: "rollback" } });
    await app.apply();
    const result = await app.set(deployment("web", images.crashLoop), configMap("new")).run("apply");
    expect(result).toMatchObject({ status: "failed", rolledBackTo: 1 });
    expect([await imageOf(app), await app.live(configMap("new"))]).toEqual(["a:1", undefined]);
    expect(await app.set(deployment("web", "a:2")).apply()).toMatchObject({ status: "succeeded", revision: 4 });
  });

  test("undoes a destroy", async () => {
    const app = project([main("1")]);
    await app.apply();
    expect(await app.must("destroy")).toMatchObject({ revision: 2, changes: [{ action: "delete" }] });
    expect(await app.must("destroy")).toMatchObject({ revision: 2, changes: [] });
    await app.must("rollback");
    expect(await versionOf(app)).toBe("1");
  });
});

describe.concurrent("an apply", () => {
  test("writes in dependency order, only what changed, and stamps no revision", async () => {
    const app = project([deployment("web"), main("1")]);
    await app.apply({ wait });
    expect(app.events.flatMap((event) => (event.type === "changed" ? event.id.split(":")[1] : []))).toEqual([
      "Namespace",
      "ConfigMap",
      "Deployment",
    ]);
    const { metadata } = await app.live(main("1"));
    expect([metadata.labels, metadata.annotations]).toEqual([{ "fairlead.dev/owner": `${app.name}.main` }, undefined]);
    const proxy = await startProxy(app.cluster);
    app.kubeconfig = proxy.kubeconfig;
    await app.set(deployment("web"), main("2")).apply().finally(proxy.stop);
    const sent = proxy.requests.filter(
      ({ method, path }) => method !== "GET" && path.includes(`/namespaces/${app.name}/`),
    );
    expect(sent.map(({ path, dryRun }) => [path, dryRun])).toEqual(
      [true, false].map((dry) => [app.pathOf(main("2")), dry]),
    );
  });

  test("only plans with dryRun", async () => {
    const app = project([main("1")], { config: { dryRun: true } });
    expect(actions(await app.apply())).toContain("create ConfigMap/main");
    expect([await app.live(main("1")), await phases(app)]).toEqual([undefined, []]);
  });

  test.for([false, true])("after a refused write prunes nothing, with abortOnError: %s", async (abortOnError) => {
    const app = project([configMap("old")], { config: { abortOnError } });
    await app.apply();
    const proxy = await startProxy(app.cluster);
    proxy.inject(({ write, path }) =>
      write && path.endsWith("/services/web") ? { status: 403, message: "no" } : undefined,
    );
    app.kubeconfig = proxy.kubeconfig;
    const result = await app.set(service("web"), deployment("web")).run("apply", { wait }).finally(proxy.stop);
    expect(codes(result)).toEqual(["refused"]);
    expect(actions(result)).toEqual(abortOnError ? [] : ["create Deployment/web"]);
    expect(await app.live(configMap("old"))).toBeDefined();
  });
});

test("an image override stays until it is replaced, or the image is edited in git", async () => {
  const override = (tag: string) => ({ wait, images: [{ image: "shop/web", resultImage: `shop/web:${tag}` }] });
  const app = project([deployment("web", "shop/web:1"), main("1")]);
  await app.apply(override("7"));
  expect((await app.plan()).changes).toEqual([]);
  expect(actions(await app.set(deployment("web", "shop/web:1"), main("2")).apply({ wait }))).toEqual([
    "update ConfigMap/main",
  ]);
  await app.apply(override("8"));
  expect(await imageOf(app)).toBe("shop/web:8");
  await app.must("rollback", { wait });
  await app.must("resume");
  expect([await imageOf(app), (await app.plan()).changes]).toEqual(["shop/web:7", []]);
  await app.set(deployment("web", "shop/web:2"), main("2")).apply({ wait });
  expect(await imageOf(app)).toBe("shop/web:2");
});
