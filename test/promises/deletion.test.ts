import { describe, expect, test } from "vitest";
import {
  actions,
  annotated,
  autoscaler,
  claim,
  codes,
  configMap,
  crd,
  deployment,
  images,
  manifest,
  merged,
  type Project,
  project,
  service,
  statefulSet,
  uniqueName,
} from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { until } from "./until.ts";

const stays = configMap("stays");
const many = (count: number) => Array.from({ length: count }, (_, index) => configMap(`c${index}`));
const deleted = ({ events }: Project) =>
  events.flatMap((event) => (event.type === "changed" && event.action === "delete" ? event.id.split(":").at(-1) : []));

describe.concurrent("pruning", () => {
  test("removes a dropped step's objects, dependents first, with a UID precondition", async () => {
    const keeps = { name: "all", manifests: "k8s" };
    const steps = [keeps, { name: "db", manifests: "db" }, { name: "web", manifests: "web", dependsOn: ["db"] }];
    const files = { "db/a.yaml": [configMap("db-settings"), deployment("db")], "web/a.yaml": configMap("web") };
    const app = project([stays], { config: { steps }, files });
    await app.apply({ wait: false });
    const { uid } = (await app.live(configMap("web"))).metadata;
    const proxy = await startProxy(app.cluster);
    app.kubeconfig = proxy.kubeconfig;
    app.configure({ steps: [keeps] }).write({ db: null, web: null });
    await app.apply().finally(proxy.stop);
    expect(deleted(app)).toEqual(["web", "db", "db-settings"]);
    expect(proxy.requests.find(({ method, path }) => method === "DELETE" && path.endsWith("/web"))?.body).toContain(
      uid,
    );
  });

  test("spares what copies its label, what was recreated, and what lost its label", async () => {
    const app = project([stays, configMap("recreated"), configMap("unlabelled"), configMap("gone")]);
    await app.apply();
    const { labels } = (await app.live(stays)).metadata;
    await app.kubectl(["delete", "configmap", "recreated", "gone"]);
    for (const copy of [configMap("recreated"), service("child")]) {
      await app.kubectl(["create", "-f", "-"], merged(copy, { metadata: { labels } }));
    }
    await app.patch(configMap("unlabelled"), { metadata: { labels: null } });
    expect(await app.set(stays).apply()).toMatchObject({ changes: [], warnings: [{ code: "recreated" }] });
    expect(actions(await app.must("destroy"))).toEqual(["delete ConfigMap/stays"]);
  });

  test("leaves what another tool was told never to prune", async () => {
    const marks = [
      { "argocd.argoproj.io/sync-options": "Validate=false, Prune=false" },
      { "kustomize.toolkit.fluxcd.io/prune": "disabled" },
      { "kluctl.io/skip-delete": "true" },
    ];
    const app = project([stays, ...marks.map((mark, index) => annotated(configMap(`c${index}`), mark))]);
    await app.apply();
    expect(actions(await app.set(stays).apply())).toEqual([0, 1, 2].map((index) => `orphan ConfigMap/c${index}`));
  });

  test("needs approval for a custom resource whose claims would go with it", async () => {
    const group = `${uniqueName()}.example.com`;
    const [direct, nested, empty] = ["direct", "nested", "empty"].map((name) => manifest(`${group}/v1`, "Store", name));
    const definition = crd(group, "Store");
    const app = project([definition, direct, nested, empty]);
    await app.apply();
    const createUnder = async (owner: object, child: object) => {
      const { apiVersion, kind, metadata } = await app.live(owner);
      const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
      await app.kubectl(["create", "-f", "-"], merged(child, { metadata: { ownerReferences } }));
    };
    await Promise.all([createUnder(direct, claim("data-1")), createUnder(nested, configMap("shard"))]);
    await createUnder(configMap("shard"), claim("data-2"));

    const [kept] = (await app.set(definition).cli(["apply", "--yes", "--json"])).json.targets;
    expect(actions(kept)).toEqual(["delete Store/empty", "orphan Store/direct", "orphan Store/nested"]);
    expect(JSON.stringify(kept.changes)).toContain("the data of its claim data-2");
    expect(actions(await app.apply({ allowDelete: true }))).toEqual(["delete Store/direct", "delete Store/nested"]);
  });

  test("needs approval for a scale-down that deletes claims", async () => {
    const policy = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
    const db = (replicas: number) =>
      statefulSet("db", {}, { spec: { replicas, ...policy, volumeClaimTemplates: [claim("data")] } });
    const app = project([db(2)]);
    await app.apply({ wait: false });
    await app.set(db(3)).apply({ wait: false });
    const [refused] = (await app.set(db(1)).cli(["apply", "--yes", "--no-wait", "--json"])).json.targets;
    expect([codes(refused), (await app.live(db(1))).spec.replicas]).toEqual([["blocked"], 3]);
    expect(actions(await app.apply({ wait: false, allowDelete: true }))).toEqual(["update StatefulSet/db"]);
  });

  test("does not take an object whose API version changes", async () => {
    const app = project([merged(autoscaler("web"), { apiVersion: "autoscaling/v1" })]);
    await app.apply();
    const { uid } = (await app.live(autoscaler("web"))).metadata;
    expect(actions(await app.set(autoscaler("web", { spec: { maxReplicas: 5 } })).apply())).toEqual([
      "update HorizontalPodAutoscaler/web",
    ]);
    expect((await app.live(autoscaler("web"))).metadata.uid).toBe(uid);
  });

  test("does not take an object that is served under two groups", async () => {
    const app = project([stays]);
    await app.apply();
    const about = { kind: "ConfigMap", name: "stays", namespace: app.name };
    const common = { eventTime: "2030-01-01T00:00:00.000000Z", action: "a", reason: "r", type: "Normal" };
    const reporter = { ...common, reportingInstance: "test" };
    const core = manifest("v1", "Event", "e", { ...reporter, involvedObject: about, reportingComponent: "test" });
    await app.set(stays, core).apply();
    const { uid } = (await app.live(core)).metadata;
    const moved = manifest("events.k8s.io/v1", "Event", "e", {
      ...reporter,
      regarding: about,
      reportingController: "test",
    });
    expect(actions(await app.set(stays, moved).apply())).toEqual([]);
    expect((await app.live(core)).metadata.uid).toBe(uid);
  });

  test("is off with prune: false, also for a step that leaves", async () => {
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "more", manifests: "more.yaml" },
    ];
    const app = project([stays, configMap("a")], {
      config: { prune: false, steps },
      files: { "more.yaml": configMap("b") },
    });
    await app.apply();
    app.configure({ prune: false }).set(stays);
    expect(actions(await app.apply({ allowDelete: true }))).toEqual(["orphan ConfigMap/a", "orphan ConfigMap/b"]);
    expect(actions(await app.configure().apply())).toEqual(["delete ConfigMap/a", "delete ConfigMap/b"]);
  });

  test("honours a resource-policy of keep, even with approval", async () => {
    const kept = (name: string) => annotated(configMap(name), { "helm.sh/resource-policy": "keep" });
    const app = project([kept("a"), kept("b")]);
    await app.apply();
    expect(actions(await app.set(kept("b")).apply({ allowDelete: true }))).toEqual(["orphan ConfigMap/a"]);
    expect(actions(await app.must("destroy", { allowDelete: true }))).toEqual(["orphan ConfigMap/b"]);
    expect([await app.live(kept("a")), await app.live(kept("b"))]).not.toContain(undefined);
  });
});

describe.concurrent("a generated ConfigMap", () => {
  const version = (name: string, image: string) => [
    configMap(name),
    deployment("web", { image, envFrom: [{ configMapRef: { name } }] }),
  ];

  test("outlives a failed rollout, and what that run made is pruned by the next", async () => {
    const app = project(version("settings-1", "a:1"));
    await app.apply();
    expect(codes(await app.set(...version("settings-2", images.crashLoop)).run("apply"))).toEqual(["unhealthy"]);
    expect(await app.live(configMap("settings-1"))).toBeDefined();
    await app.set(...version("settings-3", "a:3")).apply();
    expect(deleted(app).sort()).toEqual(["settings-1", "settings-2"]);
  });

  test("outlives a rollout that nobody waits for, until its Pods are gone", async () => {
    const app = project(version("settings-1", "a:1"));
    await app.apply();
    const { warnings, notApplied } = await app.set(...version("settings-2", images.heldPending)).apply({ wait: false });
    expect([warnings, notApplied]).toMatchObject([[{ code: "still-used" }], [{ action: "delete" }]]);
    expect(await app.live(configMap("settings-1"))).toBeDefined();
    await app.cluster.release(app.name, images.heldPending);
    await until(async () => (await app.run("validate")).status === "succeeded");
    expect(actions(await app.apply())).toEqual(["delete ConfigMap/settings-1"]);
  });
});

describe.concurrent("approval", () => {
  test.for(["apply", "destroy"] as const)("is needed before %s takes data", async (command) => {
    const name = uniqueName();
    const spec = {
      capacity: { storage: "1Gi" },
      accessModes: ["ReadOnlyMany"],
      hostPath: { path: "/x" },
      storageClassName: name,
    };
    const data = [
      manifest("v1", "Namespace", name),
      manifest("v1", "PersistentVolume", name, { spec }),
      crd(`${name}.example`, "Box"),
      claim("data"),
    ];
    const app = project([stays, ...data]);
    await app.apply();
    const ofData = ({ changes }: { changes: { id: string; action: string }[] }) =>
      changes.filter(({ id }) => !id.endsWith(":stays")).map(({ action }) => action);
    expect(ofData(await app.set(stays).must(command))).toEqual(Array(4).fill("orphan"));
    expect((await app.live(claim("data"))).metadata.deletionTimestamp).toBeUndefined();
    expect(await app.must(command)).toMatchObject({ revision: 2 });
    expect(ofData(await app.must(command, { allowDelete: true, wait: false }))).toEqual(Array(4).fill("delete"));
    expect((await app.must(command)).changes).toEqual([]);
  });

  test("is needed for an empty spec, or one that drops over half of ten", async () => {
    const app = project(many(10));
    await app.apply();
    expect(codes(await app.set().run("apply"))).toEqual(["mass-deletion"]);
    expect(codes(await app.set(...many(4)).run("apply"))).toEqual(["mass-deletion"]);
    expect(deleted(app)).toEqual([]);
    expect((await app.set(...many(5)).apply()).changes).toHaveLength(5);
    expect((await app.set(...many(1)).apply()).changes).toHaveLength(4);
    expect(codes(await app.set().run("apply"))).toEqual(["mass-deletion"]);
    expect((await app.apply({ allowDelete: true })).changes).toHaveLength(1);
  });

  test("of a namespace does not cover a claim in it that stays", async () => {
    const namespace = uniqueName();
    const app = project([stays, manifest("v1", "Namespace", namespace), claim("data", { metadata: { namespace } })]);
    await app.apply();
    const { changes } = await app.set(stays).apply({ allowDelete: (_, id) => id === `v1:Namespace:${namespace}` });
    expect(changes.map(({ action }) => action)).toEqual(["orphan", "orphan"]);
  });

  test("never deletes a namespace that another target lives in", async () => {
    const name = uniqueName();
    const owner = project([manifest("v1", "Namespace", name), stays], { name });
    await owner.apply();
    await project([configMap("guest")], { config: { targets: { main: { namespace: name } } } }).apply();
    const result = await owner.must("destroy", { allowDelete: true });
    expect(actions(result)).toEqual(["delete ConfigMap/stays", `orphan Namespace/${name}`]);
  });
});
