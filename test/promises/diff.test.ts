import { describe, expect, test } from "vitest";
import {
  actions,
  asApplied,
  autoscaler,
  claim,
  codes,
  configMap,
  crd,
  deployment,
  job,
  manifest,
  merged,
  project,
  secret,
  service,
  sharedCluster,
  statefulSet,
  uniqueName,
} from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";

const wait = false;

describe.concurrent("a plan", () => {
  test("writes nothing, and counts what it would add by kind", async () => {
    const app = project([configMap("a"), configMap("b"), deployment("web")]);
    const proxy = await startProxy(app.cluster);
    app.kubeconfig = proxy.kubeconfig;
    const { summary } = await app.plan().finally(proxy.stop);
    expect(summary.map(({ kind, added }) => `${kind} ${added}`)).toEqual([
      "ConfigMap 2",
      "Deployment 1",
      "Namespace 1",
    ]);
    expect(proxy.requests.filter(({ write }) => write)).toEqual([]);
  });

  test("is empty after an apply, whatever the server normalises, defaults or allocates", async () => {
    const resources = { requests: { cpu: "2000m", memory: "2048Mi" }, limits: { cpu: 2 } };
    const exported = { metadata: { creationTimestamp: null, labels: {}, annotations: null }, status: {} };
    const app = project([
      statefulSet("db", { resources }, { spec: { volumeClaimTemplates: [claim("data")] } }),
      deployment("web", { env: [{ name: "EMPTY", value: "" }], args: [], resources: {} }, exported),
      service("web", { spec: { type: "NodePort", clusterIP: "" } }),
      service("headless", { spec: { clusterIP: "None" } }),
      manifest("v1", "Pod", "solo", { spec: { containers: [{ name: "main", image: "app" }] } }),
      configMap("empty", {}),
      secret("blank", { key: "" }),
      job("once"),
      claim("files"),
      autoscaler("web"),
    ]);
    await app.apply({ wait });
    expect((await app.plan()).changes).toEqual([]);
    expect((await app.plan({ full: true })).changes).toEqual([]);
    expect(await app.apply({ wait })).toMatchObject({ revision: 1, changes: [] });
  });

  test("takes a manifest that was exported from another cluster", async () => {
    const metadata = { uid: "5d1c1b1e-0000-4000-8000-000000000000", resourceVersion: "7", generation: 3 };
    const app = project([configMap("a", { v: "1" }, { metadata: { name: "a", ...metadata } })]);
    await app.apply();
    app.set(configMap("a", { v: "2" }, { metadata: { name: "a", ...metadata } }));
    expect(actions(await app.apply())).toEqual(["update ConfigMap/a"]);
  });

  test("shows a one-line edit as one field, matching list items by key", async () => {
    const env = [{ name: "B", value: "2" }];
    const app = project([deployment("web", { image: "a:1", env }), configMap("same")]);
    await app.apply({ wait });
    app.set(deployment("web", { image: "a:2", env: [{ name: "A", value: "1" }, ...env] }), configMap("same"));
    const { changes } = await app.plan();
    expect(changes.map(({ id }) => id)).toEqual([`apps/v1:Deployment:${app.name}:web`]);
    expect(changes[0]?.fields).toEqual([
      { path: "spec.template.spec.containers[name=main].image", before: "a:1", after: "a:2" },
      { path: "spec.template.spec.containers[name=main].env[name=A]", after: { name: "A", value: "1" } },
    ]);
    expect(changes[0]?.diff).toMatch(/^- +image: a:1\n\+ +image: a:2$/m);
    expect((await app.apply({ wait })).changes).toEqual(asApplied(changes));
  });

  test("judges a custom resource by the CRD in the plan, and shows nested changes", async () => {
    const group = `${uniqueName()}.example`;
    const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    const parcel = (spec: object) => manifest(`${group}/v1`, "Parcel", "one", { spec });
    const app = project([crd(group, "Parcel", { free: open }), parcel({ fre: {} })]);
    expect((await app.run("plan")).errors[0]?.message).toContain("spec.fre");

    app.set(crd(group, "Parcel", { free: open }), parcel({ free: { status: { uid: 1 } } }));
    expect((await app.apply()).changes.find(({ id }) => id.includes(":Parcel:"))?.unchecked).toBeTruthy();
    app.set(crd(group, "Parcel", { free: open }), parcel({ free: { status: { uid: 2 } } }));
    expect((await app.apply()).changes).toMatchObject([{ fields: [{ path: "spec.free.status.uid", after: 2 }] }]);

    const grown = parcel({ free: { status: { uid: 2 } }, size: 3 });
    app.set(crd(group, "Parcel", { free: open, size: { type: "integer" } }), grown);
    const change = (await app.apply()).changes.find(({ id }) => id.includes(":Parcel:"));
    expect(change).toMatchObject({ unchecked: expect.stringContaining("CRD"), fields: [{ path: "spec.size" }] });
    expect((await app.live(grown)).spec.size).toBe(3);
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });

  test("labels what is in a new namespace, and fails for a namespace that nobody declares", async () => {
    const namespace = uniqueName();
    const inside = merged(configMap("a"), { metadata: { namespace } });
    const app = project([inside], { config: { targets: { main: { namespace: "default" } } } });
    expect((await app.run("plan")).errors[0]?.message).toContain(namespace);
    const { changes } = await app.set(manifest("v1", "Namespace", namespace), inside).plan();
    expect(changes.map(({ action, unchecked }) => [action, unchecked])).toEqual([
      ["create", undefined],
      ["create", "its namespace is created by this plan"],
    ]);
  });

  test("labels a Pod whose service account it supplies", async () => {
    const spec = { serviceAccountName: "runner", containers: [{ name: "main", image: "app" }] };
    const app = project([configMap("a")]);
    await app.apply();
    app.set(configMap("a"), manifest("v1", "ServiceAccount", "runner"), manifest("v1", "Pod", "solo", { spec }));
    expect((await app.apply()).changes.at(-1)?.unchecked).toContain("ServiceAccount runner");
  });

  test("compares renderings for an identity that may only read", async () => {
    const app = project([configMap("a", { v: "1" }), configMap("b")]);
    await app.apply();
    const reader = await app.cluster.limitedUser([{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list"] }]);
    app.kubeconfig = reader.kubeconfig;
    expect((await app.set(configMap("a", { v: "2" }), configMap("b")).plan()).changes).toMatchObject([
      { unchecked: "this identity may not patch it", fields: [{ path: "data.v", before: "1", after: "2" }] },
    ]);
    expect(codes(await app.run("apply"))).toEqual(["refused"]);
  });

  test("labels an object whose webhook refuses dry-runs, and fails on a real denial", async () => {
    const app = project([configMap("a", { v: "1" })]);
    await app.apply();
    const proxy = await startProxy(app.cluster);
    app.set(configMap("a", { v: "2" })).kubeconfig = proxy.kubeconfig;
    const refuse = (status: number, message: string) =>
      proxy.inject(({ dryRun }) =>
        dryRun ? { status, message: `admission webhook "w.example" ${message}` } : undefined,
      );
    refuse(403, "denied the request: no");
    expect(codes(await app.run("plan"))).toEqual(["refused"]);
    refuse(400, "does not support dry run");
    const { changes } = await app.apply().finally(proxy.stop);
    expect(changes).toMatchObject([{ unchecked: expect.stringContaining("webhook"), fields: [{ after: "2" }] }]);
  });
});

describe.concurrent("the gate", () => {
  test.for(["exists", "is new"])("reports every fault and writes nothing when the namespace %s", async (state) => {
    const app = project([
      configMap("good"),
      deployment("misspelt", { imagePullPolicyy: "Always" }),
      service("invalid", { spec: { ports: [{ port: 70000 }] } }),
      manifest("apps/v1", "Deploymnet", "unknown"),
      deployment("mistyped", {}, { spec: { replicas: "two" } }),
    ]);
    if (state === "exists") await app.kubectl(["create", "namespace", app.name]);
    const { errors, changes } = await app.run("apply");
    const named = errors.map(({ id }) => id?.split(":").at(-1)).sort();
    expect(named).toEqual(["invalid", "misspelt", "mistyped", "unknown"]);
    expect(errors.every(({ place }) => place?.file === "k8s/all.yaml")).toBe(true);
    expect(changes).toEqual([]);
    expect(await app.live(configMap("good"))).toBeUndefined();
    expect((await app.must("releases")).releases).toEqual([]);
  });

  test("refuses a misspelt field in an update, even where objects may be replaced", async () => {
    const app = project([deployment("web")], { config: { replaceOnError: true, forceReplaceOnError: true } });
    await app.apply({ wait });
    const { errors } = await app.set(deployment("web", {}, { spec: { replica: 2 } })).run("apply", { wait });
    expect(errors).toMatchObject([{ code: "invalid", message: expect.stringContaining("replica") }]);
  });

  test("names both files of an object that is defined twice", async () => {
    const { errors } = await project([configMap("a")], { files: { "k8s/again.yaml": configMap("a") } }).run("plan");
    expect(errors[0]?.message).toMatch(/k8s\/all\.yaml.*k8s\/again\.yaml|k8s\/again\.yaml.*k8s\/all\.yaml/);
  });

  test("refuses a repeated variable or port, but not one port on two protocols", async () => {
    const env = ["a", "b"].map((value) => ({ name: "REGION", value }));
    const ports = (protocol: string) => ({
      spec: {
        ports: [
          { name: "a", port: 7070 },
          { name: "b", port: 7070, protocol },
        ],
      },
    });
    const app = project([deployment("web", { env }), service("web", ports("TCP"))]);
    expect((await app.run("plan")).errors).toHaveLength(2);
    await app.set(service("web", ports("UDP"))).apply();
    expect((await app.plan({ full: true })).changes).toEqual([]);
  });
});

test("the cluster gets YAML as kubectl reads it", async () => {
  const group = `${uniqueName()}.example`;
  const yaml = (digit: number) =>
    `{ apiVersion: ${group}/v1, kind: Box, metadata: { name: one },
       spec: { mode: 0440, flag: yes, word: "off", day: 2031-04-09, big: 900719925474099${digit} } }`;
  const app = project([crd(group, "Box")], { files: { "k8s/box.yaml": `---\n${yaml(3)}` } });
  await app.apply();
  expect(await app.kubectl(["get", `boxs.${group}`, "one", "-o", "jsonpath={.spec}"])).toBe(
    '{"big":9007199254740993,"day":"2031-04-09","flag":true,"mode":288,"word":"off"}',
  );
  app.write({ "k8s/box.yaml": `---\n${yaml(2)}` });
  expect((await app.plan()).changes[0]?.diff).toMatch(/- +big: 9007199254740993\n\+ +big: 9007199254740992/);
});

test("an object that passes its dry-run and is too large for etcd is not called checked", async () => {
  const args = Array.from({ length: 17 }, () => "a".repeat(100_000));
  const app = project([deployment("web", { args })], { name: await sharedCluster().namespace() });
  const [planned] = (await app.cli(["plan", "--json"])).json.targets;
  expect(planned.changes).toMatchObject([{ unchecked: expect.stringContaining("etcd") }]);
  expect((await app.run("apply")).errors).toMatchObject([{ message: expect.stringContaining("too large") }]);
});
