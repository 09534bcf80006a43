import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  claim,
  codes,
  configMap,
  crd,
  deployment,
  job,
  manifest,
  project,
  secret,
  service,
  statefulSet,
  uniqueName,
} from "../rig/index.ts";

const wait = false;
const labelled = (tier: string) => ({
  spec: { replicas: 0, selector: { matchLabels: { tier } }, template: { metadata: { labels: { tier } } } },
});
const binding = (name: string) =>
  manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "reader", {
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
  });
const IMMUTABLE = [
  ["spec.template", job("once", "a:1"), job("once", "a:2")],
  ["spec.selector", deployment("web", {}, labelled("a")), deployment("web", {}, labelled("b"))],
  [
    "spec.serviceName",
    ...["a", "b"].map((serviceName) => statefulSet("db", {}, { spec: { replicas: 0, serviceName } })),
  ],
  ["spec.clusterIP", service("web"), service("web", { spec: { clusterIP: "None" } })],
  ["data", ...["1", "2"].map((v) => configMap("fixed", { v }, { immutable: true }))],
  ["type", secret("login", { a: "b" }), secret("login", { a: "b" }, { type: "example.com/other" })],
  ["roleRef", binding("view"), binding("edit")],
];

describe.concurrent("an immutable field", () => {
  test("shows as a replacement that names it, and is replaced only on request", async () => {
    const app = project(IMMUTABLE.map(([, before]) => before));
    await app.apply({ wait });
    const { uid } = (await app.live(job("once"))).metadata;
    const { changes } = await app.set(...IMMUTABLE.map(([, , after]) => after), configMap("new")).plan();
    for (const [index, [field]] of IMMUTABLE.entries()) {
      expect(changes[index]).toMatchObject({ action: "replace", reason: expect.stringContaining(field) });
    }
    expect(changes[0]?.fields).toEqual([
      { path: "spec.template.spec.containers[name=main].image", before: "a:1", after: "a:2" },
    ]);
    expect(codes(await app.run("apply", { wait }))).toEqual(IMMUTABLE.map(() => "blocked"));
    expect(await app.live(configMap("new"))).toBeUndefined();

    await app.configure({ forceReplaceOnError: true }).apply({ wait });
    expect((await app.live(job("once"))).metadata.uid).not.toBe(uid);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test("of a custom resource is found by its transition rule", async () => {
    const group = `${uniqueName()}.example`;
    const zone = { type: "string", "x-kubernetes-validations": [{ rule: "self == oldSelf" }] };
    const objects = (value: string) => [
      crd(group, "Disk", { zone }),
      manifest(`${group}/v1`, "Disk", "one", { spec: { zone: value } }),
    ];
    const app = project(objects("a"));
    await app.apply();
    expect((await app.set(...objects("b")).plan()).changes).toMatchObject([
      { action: "replace", reason: expect.stringContaining("spec.zone"), blocked: expect.any(String) },
    ]);
  });

  test("of a claim needs approval whatever the options say", async () => {
    const app = project([claim("data")], { config: { replaceOnError: true, forceReplaceOnError: true } });
    await app.apply();
    app.set(claim("data", { spec: { accessModes: ["ReadWriteMany"] } }));
    expect(codes(await app.run("apply"))).toEqual(["blocked"]);
    expect(actions(await app.apply({ allowDelete: true }))).toEqual(["replace PersistentVolumeClaim/data"]);
    expect((await app.live(claim("data"))).spec.accessModes).toEqual(["ReadWriteMany"]);
  });

  test("never costs an object that is kept, or one whose successor is invalid", async () => {
    const kept = (image: string) => annotated(job("kept", image), { "helm.sh/resource-policy": "keep" });
    const app = project([kept("a:1"), job("once", "a:1")], { config: { forceReplaceOnError: true } });
    await app.apply({ wait });
    app.set(kept("a:2"), job("once", { image: "a:2", name: "Not A Name" }));
    expect(codes(await app.run("apply", { allowDelete: true }))).toEqual(["invalid", "kept"]);
  });
});

test("replaceOnError sends the whole object where an apply cannot get there", async () => {
  const ported = (port: number) => service("web", { spec: { ports: [{ name: "http", port }] } });
  const app = project([ported(80)]);
  await app.apply();
  const { uid } = (await app.live(ported(80))).metadata;
  await app.patch(ported(80), ported(81), "tuner");
  expect(codes(await app.set(ported(82)).run("plan"))).toEqual(["invalid"]);
  await app.configure({ replaceOnError: true }).apply();
  expect(await app.live(ported(82))).toMatchObject({ metadata: { uid }, spec: { ports: [{ port: 82 }] } });
  expect((await app.plan({ full: true })).changes).toEqual([]);
});
