import { describe, expect, test } from "vitest";
import {
  actions,
  asApplied,
  autoscaler,
  codes,
  configMap,
  deployment,
  manifest,
  type Project,
  project,
  service,
} from "../rig/index.ts";
import { until } from "./until.ts";

const wait = false;
const web = deployment("web");
const scaled = (replicas: number | undefined, image = "a:1") => deployment("web", image, { spec: { replicas } });
const replicasOf = async (app: Project) => (await app.live(web)).spec.replicas;
const autoscale = (app: Project, replicas: number) =>
  app.patch(web, { spec: { replicas } }, "kube-controller-manager", "scale");

describe.concurrent("hand edits", () => {
  test("an authored field is taken back and shown as drift, and an added one survives", async () => {
    const app = project([configMap("a", { mine: "1", edited: "1", removed: "1" })]);
    await app.apply();
    await app.patch(configMap("a"), { data: { edited: "x", added: "x", removed: null } });
    const { changes } = await app.set(configMap("a", { mine: "2", edited: "1", removed: "1" })).apply();
    expect(changes[0]?.drift).toBeUndefined();
    expect(changes[0]?.fields).toEqual([
      { path: "data.edited", before: "x", after: "1", drift: { manager: "kubectl-edit" } },
      { path: "data.mine", before: "1", after: "2" },
      { path: "data.removed", after: "1", drift: {} },
    ]);
    expect((await app.live(configMap("a"))).data).toEqual({ mine: "2", edited: "1", removed: "1", added: "x" });
    expect((await app.plan()).changes).toEqual([]);
  });

  test("kubectl scale and kubectl set image are undone, and a restart is not repeated", async () => {
    const app = project([scaled(1)]);
    await app.apply({ wait });
    await app.kubectl(["scale", "deployment/web", "--replicas=0"]);
    await app.kubectl(["set", "image", "deployment/web", "main=a:9"]);
    await app.kubectl(["rollout", "restart", "deployment/web"]);
    const { changes } = await app.apply({ wait });
    expect(changes).toMatchObject([{ drift: true, fields: [{ after: 1 }, { after: "a:1" }] }]);
    expect((await app.live(web)).spec.template.metadata.annotations).toBeDefined();
  });

  test("a field that was edited by hand goes when git drops it", async () => {
    const app = project([configMap("a", { one: "1", two: "2" })]);
    await app.apply();
    await app.patch(configMap("a"), { data: { two: "x" } });
    expect((await app.set(configMap("a", { one: "1" })).apply()).changes[0]?.fields).toMatchObject([
      { path: "data.two" },
    ]);
    expect((await app.live(configMap("a"))).data).toEqual({ one: "1" });
  });

  test("an edit that excludes the authored field is cleared", async () => {
    const app = project([deployment("web", { env: [{ name: "A", value: "1" }] })]);
    await app.apply({ wait });
    const env = [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];
    await app.patch(web, deployment("web", { env }));
    expect(actions(await app.apply({ wait }))).toEqual(["update Deployment/web"]);
    expect((await app.live(web)).spec.template.spec.containers[0].env).toEqual([{ name: "A", value: "1" }]);
  });
});

describe.concurrent("what clashes with git", () => {
  const ports = (...list: object[]) => service("web", { spec: { ports: list } });
  const volume = (source: object) =>
    deployment("web", {}, { spec: { template: { spec: { volumes: [{ name: "v", ...source }] } } } });
  const probe = (readinessProbe: object) => deployment("web", { readinessProbe });
  const CLASHES = [
    ["a named port", ports({ name: "http", port: 80 }), ports({ name: "http", port: 81 })],
    ["the only port", ports({ port: 80 }), ports({ port: 81 })],
    [
      "a container's port",
      ...[80, 81].map((containerPort) => deployment("web", { ports: [{ name: "a", containerPort }] })),
    ],
    ["a volume's source", volume({ hostPath: { path: "/a" } }), volume({ emptyDir: { medium: "Memory" } })],
    ["a probe's handler", probe({ tcpSocket: { port: 80 } }), probe({ exec: { command: ["true"] } })],
  ];
  const converges = async (app: Project, authored: { spec: object }) => {
    const { changes } = await app.plan();
    expect(changes).toMatchObject([{ action: "update" }]);
    expect((await app.apply({ wait })).changes).toEqual(asApplied(changes));
    expect((await app.live(authored)).spec).toMatchObject(authored.spec);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  };

  test.for(CLASHES)("is taken back when it is a hand edit of %s", async ([, authored, other]) => {
    const app = project([authored]);
    await app.apply({ wait });
    await app.patch(authored, other);
    await converges(app, authored);
  });

  test.for(CLASHES)("goes when it is %s of an object that is adopted", async ([, authored, other]) => {
    const app = project([authored]);
    await app.kubectl(["create", "namespace", app.name]);
    await app.kubectl(["apply", "-f", "-"], other);
    await converges(app, authored);
  });
});

describe.concurrent("a controller's field", () => {
  test("that git only holds a place for is left, as in an aggregated role", async () => {
    const app = project();
    const aggregationRule = {
      clusterRoleSelectors: [{ matchLabels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } }],
    };
    const role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", app.name, { aggregationRule, rules: [] });
    await app.set(role).apply();
    await until(async () =>
      (await app.kubectl(["get", "clusterrole", app.name, "-o", "jsonpath={.rules}"])).includes("verbs"),
    );
    expect((await app.plan({ full: true })).changes).toEqual([]);
    expect((await app.must("drift")).changes).toEqual([]);
  });

  test("is left while git leaves it, refused when git changes it, and taken with forceApply", async () => {
    const settings = (held: string, other: string) => configMap("a", { held, other });
    const app = project([settings("1", "1")]);
    await app.apply();
    await app.patch(configMap("a"), { data: { held: "tuned" } }, "tuner");
    expect((await app.plan()).changes).toEqual([]);
    await app.set(settings("1", "2")).apply();
    expect((await app.live(configMap("a"))).data).toEqual({ held: "tuned", other: "2" });

    const { errors } = await app.set(settings("2", "2")).run("plan");
    expect(errors).toMatchObject([{ code: "field-held", message: expect.stringMatching(/data\.held.*tuner/) }]);
    await app.configure({ forceApply: true }).apply();
    expect((await app.live(configMap("a"))).data.held).toBe("2");
  });

  test("stays with a warning when git drops it", async () => {
    const app = project([configMap("a", { held: "1", other: "1" })]);
    await app.apply();
    await app.patch(configMap("a"), { data: { held: "tuned" } }, "tuner");
    expect((await app.set(configMap("a", { other: "1" })).plan()).warnings).toMatchObject([{ code: "field-stays" }]);
  });
});

describe.concurrent("replicas under an autoscaler", () => {
  test("survive a new image, and an edit to them is not dropped silently", async () => {
    const app = project([scaled(2), autoscaler("web")]);
    await app.apply({ wait });
    await autoscale(app, 3);
    const { changes } = await app.set(scaled(2, "a:2"), autoscaler("web")).apply({ wait });
    expect(changes).toMatchObject([{ fields: [{ after: "a:2" }] }]);
    const { warnings } = await app.set(scaled(5, "a:2"), autoscaler("web")).apply({ wait });
    expect(warnings).toMatchObject([{ code: "autoscaled" }]);
    expect(await replicasOf(app)).toBe(3);
  });

  test("survive being dropped before it first scales, and return to git when it goes", async () => {
    const app = project([scaled(2)]);
    await app.apply({ wait });
    await app.set(scaled(undefined), autoscaler("web")).apply({ wait });
    await app.set(scaled(undefined, "a:2"), autoscaler("web")).apply({ wait });
    expect(await replicasOf(app)).toBe(2);
    await autoscale(app, 3);
    await app.set(scaled(1, "a:2")).apply({ wait });
    expect(await replicasOf(app)).toBe(1);
  });

  test("are left to one that is not in the project", async () => {
    const app = project([scaled(2)]);
    await app.apply({ wait });
    await app.kubectl(["apply", "-f", "-"], autoscaler("web"));
    await app.set(scaled(undefined, "a:2")).apply({ wait });
    expect(await replicasOf(app)).toBe(2);
  });
});

describe.concurrent("ignoreFields", () => {
  test("sets a field once, leaves it to others, and warns of an edit in git", async () => {
    const config = { ignoreFields: [{ kind: "Deployment", paths: ["spec.template.spec.containers[*].image"] }] };
    const app = project([scaled(1)], { config });
    await app.apply({ wait });
    const { changes, warnings } = await app.set(scaled(1, "a:2")).plan();
    expect(changes).toEqual([]);
    expect(warnings).toMatchObject([{ code: "ignored", message: expect.stringContaining("[name=main].image") }]);
    await app.kubectl(["set", "image", "deployment/web", "main=a:9"]);
    await app.set(scaled(0)).apply({ wait });
    expect((await app.live(web)).spec).toMatchObject({
      replicas: 0,
      template: { spec: { containers: [{ image: "a:9" }] } },
    });
    expect((await app.must("drift")).changes).toEqual([]);
  });

  test("refuses a path that cannot be read", async () => {
    const app = project([configMap("a")], { config: { ignoreFields: [{ paths: ["data[key"] }] } });
    expect(codes(await app.run("plan"))).toEqual(["bad-path"]);
  });
});

describe.concurrent("a server default", () => {
  test.for([
    ["a strategy", web, deployment("web", {}, { spec: { strategy: { type: "Recreate" } } })],
    ["a Service's type", service("web", { spec: { type: "LoadBalancer" } }), service("web")],
    ["an external name", service("web"), service("web", { spec: { type: "ExternalName", externalName: "a.example" } })],
  ])("does not block a change of %s", async ([, before, after]) => {
    const app = project([before]);
    await app.apply({ wait });
    const { uid } = (await app.live(before)).metadata;
    expect((await app.set(after).apply({ wait })).changes).toMatchObject([{ action: "update" }]);
    expect(await app.live(after)).toMatchObject({ metadata: { uid }, spec: after.spec });
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });
});

test("drift lists what changed since the release and who changed it, whatever git says now", async () => {
  const app = project(["hand", "operator", "gone", "added", "same"].map((name) => configMap(name)));
  await app.apply();
  expect((await app.must("drift")).changes).toEqual([]);
  await app.patch(configMap("hand"), { data: { key: "x" } });
  await app.patch(configMap("operator"), { data: { key: "x" } }, "tuner");
  await app.patch(configMap("added"), { data: { more: "x" } });
  await app.cluster.api("DELETE", app.pathOf(configMap("gone")));
  const { changes, warnings } = await app.set(configMap("other")).must("drift");
  expect(changes).toMatchObject([
    { action: "update", drift: true, fields: [{ path: "data.key", drift: { manager: "kubectl-edit" } }] },
    { action: "update", drift: true, fields: [{ path: "data.key", drift: { manager: "tuner" } }] },
    { action: "create", drift: true },
  ]);
  expect(warnings).toMatchObject([{ message: expect.stringContaining("kubectl-edit added data.more") }]);
});
