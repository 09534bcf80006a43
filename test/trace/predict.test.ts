import { formatMarkdown, formatTerminal } from "@fairlead/report";
import { describe, test } from "vitest";
import {
  annotated,
  configMap,
  daemonSet,
  deployment,
  job,
  project,
  secret,
  sharedCluster,
  statefulSet,
  type Untyped,
} from "../rig/index.ts";
import { startProxy } from "../rig/proxy.ts";
import { adopt, app, kinds, parcels, summaryOf } from "./objects.ts";

const lines = ({ changes }: Untyped) =>
  Object.fromEntries(
    changes.flatMap(({ id, prediction }: Untyped) =>
      prediction ? [[id.split(":").at(-1), prediction.description]] : [],
    ),
  );
const comment = (result: Untyped) => formatMarkdown(result, { maxBytes: 60_000, rest: "the result file" });

describe.concurrent("a plan", () => {
  test("says what a rollout does, and reads only the changed workloads' children", async ({
    expect,
    onTestFinished,
  }) => {
    const proxy = await startProxy(sharedCluster());
    onTestFinished(() => proxy.stop());
    const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } };
    const objects = (tag: number, value: string) => [
      deployment("web", app(tag), { spec: { replicas: 6, strategy } }),
      deployment("api", app(tag), { spec: { replicas: tag, strategy: { type: "Recreate" } } }),
      deployment("idle"),
      configMap("notes", { value }),
    ];
    const shop = project(objects(1, "a"), { kubeconfig: proxy.kubeconfig });
    const planned = async () => {
      proxy.requests.length = 0;
      const result = await shop.runAll("plan");
      const reads = proxy.requests.filter(({ path }) => /\/(pods|replicasets)$/.test(path));
      return { result, selectors: reads.map(({ query }) => query.get("labelSelector")) };
    };
    const first = await planned();
    expect(first.selectors).toEqual([]);
    expect(lines(first.result.targets[0])).toEqual({
      web: "creates 6 Pods",
      api: "creates 1 Pod",
      idle: "creates 1 Pod",
    });
    await shop.apply();

    shop.set(...objects(1, "b"));
    expect((await planned()).selectors).toEqual([]);

    shop.set(...objects(2, "a"));
    const { result, selectors } = await planned();
    expect(selectors).toEqual(["app in (web,api)", "app in (web,api)"]);
    expect(comment(result)).toContain("- `Deployment/web`: replaces 6 Pods, 2 at a time\n");
    expect(formatTerminal(result, { color: false })).toContain("sets off: replaces 1 Pod; creates 1 Pod\n");
    expect(summaryOf(result.targets[0]?.changes[0]?.prediction)).toEqual({
      Deployment: { total: 1, updated: 1 },
      ReplicaSet: { total: 2, added: 1, updated: 1 },
      Pod: { total: 6, added: 6, deleted: 6 },
    });
  });

  test("says what goes with a deleted owner, and what stays", async ({ expect }) => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const withClaims = (name: string, whenDeleted: string) =>
      statefulSet(name, app(1), {
        spec: {
          volumeClaimTemplates: [{ metadata: { name: "data" }, spec }],
          persistentVolumeClaimRetentionPolicy: { whenDeleted },
        },
      });
    const shop = project([
      withClaims("db", "Retain"),
      withClaims("scratch", "Delete"),
      job("task", app(1), { spec: { completions: 2 } }),
    ]);
    expect(lines(await shop.plan())).toMatchObject({
      db: "creates 1 Pod and 1 claim",
      task: "runs 2 Pods, 1 at a time",
    });
    await shop.apply();
    shop.set(configMap("stays"));
    const kept = { db: "deletes 1 Pod; keeps 1 claim", task: "deletes 2 Pods" };
    expect(lines(await shop.plan())).toEqual(kept);
    expect(lines(await shop.plan({ allowDelete: true }))).toEqual({ ...kept, scratch: "deletes 1 Pod and 1 claim" });
    await shop.apply();
    expect(lines(await shop.set(withClaims("db", "Retain")).plan())).toEqual({ db: "creates 1 Pod" });
  });

  test("counts a new DaemonSet's Pods only if it may read the Nodes", async ({ expect }) => {
    const cluster = sharedCluster();
    const name = await cluster.namespace();
    const rules = [{ apiGroups: ["", "apps", "coordination.k8s.io"], resources: ["*"], verbs: ["*"] }];
    const { kubeconfig } = await cluster.limitedUser(rules, name);
    const config = { backend: { type: "kubernetes", configs: { namespace: name } } };
    const shop = project([daemonSet("agent")], { name, config });
    expect((await shop.cli(["plan"])).stdout).toContain("sets off: creates 2 Pods\n");
    expect((await shop.cli(["plan"], { kubeconfig })).stdout).toContain(
      "how many that is, since Nodes could not be read",
    );
  });

  test("warns of changed configuration that restarts nothing", async ({ expect }) => {
    const using = (name: string, tag: number) =>
      deployment(name, { image: app(tag), envFrom: [{ configMapRef: { name } }, { secretRef: { name } }] });
    const objects = (tag: number) => [
      ...["stale", "rolled", "counted", "unused"].flatMap((name) => [
        configMap(name, { tag: `${tag}` }),
        secret(name, { key: `marker-${tag}` }),
      ]),
      using("stale", 1),
      using("rolled", tag),
      annotated(using("counted", 1), { "fairlead.dev/restart-on-change": "true" }),
    ];
    const shop = project(objects(1));
    await shop.apply({ wait: false });
    const result = await shop.set(...objects(2)).runAll("plan");
    expect(result.targets[0]?.warnings.map(({ code, id }) => `${code} ${id}`)).toEqual([
      `restarts-nothing v1:ConfigMap:${shop.name}:stale`,
      `restarts-nothing v1:Secret:${shop.name}:stale`,
    ]);
    expect(comment(result)).toContain("restarts nothing in Deployment/stale");
  });

  test("shows a custom resource's tree, and says that the rest is not predicted", async ({ expect }) => {
    const { definition, parcel } = parcels();
    const shop = project([definition, parcel({ size: 1 })]);
    await shop.apply();
    await adopt(shop, parcel({}), configMap("label"));
    const result = await shop.set(definition, parcel({ size: 2 })).runAll("plan");
    expect(kinds(result.targets[0]?.changes[0]?.prediction?.initialObjectTree)).toEqual(["Parcel", "ConfigMap"]);
    for (const text of [comment(result), formatTerminal(result, { color: false })]) {
      expect(text).toContain("owns 1 object; not predicted: what its controller does");
      expect(text).toContain("└─ ConfigMap/label");
    }
  });

  test("of a desired spec merges it into a live object, and writes nothing", async ({ expect }) => {
    const env = [{ name: "COPY", value: "marker-password" }];
    const { definition, parcel } = parcels();
    const web = deployment("web", { env }, { spec: { replicas: 2 } });
    const shop = project([
      web,
      secret("login", { key: "marker-password" }),
      definition,
      parcel({ size: 1, colour: "red" }),
    ]);
    await shop.apply();
    shop.write({ "spec.yaml": { replicas: 3, template: { spec: { containers: [{ name: "main", image: app(2) }] } } } });
    const { stdout } = await shop.cli(["trace", "deploy/web", "--desired-spec", "spec.yaml", "--json"]);
    const { dryRunResult } = JSON.parse(stdout).targets[0].traces[0];
    expect(dryRunResult).toMatchObject({ phase: "Succeed", observedTargetGeneration: 1 });
    expect(dryRunResult.specDiff).toMatch(/^\+ +replicas: 3$/m);
    expect(dryRunResult.specDiff).toContain("(secret)");
    expect(stdout).not.toContain("marker");
    expect(dryRunResult.plan.description).toBe("replaces 2 Pods, 1 at a time; creates 1 Pod");
    expect((await shop.live(web)).metadata.generation).toBe(1);

    const tried = async (object: string, desiredSpec: Untyped) =>
      (await shop.run("trace", { trace: { object, desiredSpec } })).traces?.[0]?.dryRunResult;
    expect(await tried("deployments.apps/web", { replicas: -1 })).toMatchObject({ phase: "Failed", reason: "Invalid" });
    expect((await tried("Deployment/web", { replica: 3 }))?.message).toContain('unknown field "spec.replica"');
    expect(await tried("deploy.v1.apps/web", { replicas: 1 })).toMatchObject({ phase: "Succeed" });
    expect((await shop.cli(["trace", "sts/web"])).stderr).toContain(`apps/v1:StatefulSet:${shop.name}:web is not in`);
    const custom = await tried(`pcl.${definition.spec.group}/box`, { spec: { size: 2 } });
    expect(custom?.specDiff.match(/^[+-].*/gm)).toEqual(["-  size: 1", "+  size: 2"]);
  });
});
