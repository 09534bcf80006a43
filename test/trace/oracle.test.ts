import * as fc from "fast-check";
import { afterAll, beforeAll, describe, test, vi } from "vitest";
import { isServing, recordChanges } from "../rig/changes.ts";
import {
  configMap,
  daemonSet,
  deployment,
  images,
  job,
  LONG,
  merged,
  type Project,
  project,
  sharedCluster,
  startControlPlane,
  statefulSet,
  type Untyped,
} from "../rig/index.ts";
import { app, nodes, summaryOf } from "./objects.ts";

const ROUNDS = LONG ? 25 : 7;
const SEEDS = LONG ? [1, 2, 3] : [1];
const COLLECTIONS = { ReplicaSet: "/apis/apps/v1", Pod: "/api/v1", PersistentVolumeClaim: "/api/v1" };

/** Beside the rig's two, which have neither these labels nor taints. */
const NODES = {
  small: { labels: { zone: "a", size: "2" } },
  cordoned: { labels: { zone: "a" }, taints: [{ key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }] },
  shy: { labels: { zone: "b", size: "8" }, taints: [{ key: "team", value: "data", effect: "PreferNoSchedule" }] },
  reserved: { labels: { zone: "b", size: "16" }, taints: [{ key: "team", value: "data", effect: "NoSchedule" }] },
  evicting: { labels: { zone: "a", size: "8" }, taints: [{ key: "team", value: "web", effect: "NoExecute" }] },
  unwired: { taints: [{ key: "node.kubernetes.io/network-unavailable", effect: "NoSchedule" }] },
};

let cluster;
beforeAll(async () => {
  const gates = ["--feature-gates=MaxUnavailableStatefulSet=true"];
  cluster = await startControlPlane({ controllers: true, apiServerArgs: gates, controllerArgs: gates });
  for (const [name, { labels, taints }] of Object.entries<Untyped>(NODES))
    await cluster.api("POST", "/api/v1/nodes", { metadata: { name, labels }, spec: { taints } });
});
afterAll(() => cluster?.stop());

const tag = fc.integer({ min: 1, max: 3 });
const replicas = fc.integer({ min: 0, max: 3 });
const sometimes = fc.constantFrom(false, false, false, true);
const mostly = <T>(value: fc.Arbitrary<T>) => fc.option(value, { freq: 8, nil: undefined });
const retention = fc.constantFrom("Retain", "Delete");
const claims = [
  { metadata: { name: "data" }, spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
];

const web = fc
  .tuple(tag, replicas, fc.integer({ min: 0, max: 2 }), fc.constantFrom("RollingUpdate", "Recreate"), sometimes)
  .map(([tag, replicas, revisionHistoryLimit, type, paused]) =>
    deployment("web", app(tag), { spec: { replicas, revisionHistoryLimit, strategy: { type }, paused } }),
  );
const db = fc
  .tuple(tag, replicas, fc.constantFrom(0, 0, 1, 2), retention, retention, sometimes)
  .map(([tag, replicas, partition, whenScaled, whenDeleted, shifted]) =>
    statefulSet("db", app(tag), {
      spec: {
        replicas,
        ordinals: { start: shifted ? 1 : 0 },
        updateStrategy: { rollingUpdate: { partition } },
        persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted },
        volumeClaimTemplates: claims,
      },
    }),
  );
const requiring = (...nodeSelectorTerms: object[]) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});
const labelled = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});
const selection = fc.constantFrom<object>(
  {},
  { hostNetwork: true },
  { nodeSelector: { zone: "a" } },
  requiring(labelled("zone", "NotIn", "a")),
  requiring(labelled("zone", "In", "b"), labelled("size", "DoesNotExist")),
  requiring(labelled("size", "Gt", "4")),
  requiring(labelled("size", "Lt", "9"), {
    matchFields: [{ key: "metadata.name", operator: "In", values: ["node-2"] }],
  }),
  requiring(labelled("zone", "Exists")),
);
const tolerations = fc.constantFrom<object[]>(
  [],
  [{ operator: "Exists" }],
  [{ key: "team", value: "data" }],
  [{ key: "team", operator: "Exists", effect: "NoExecute" }],
);
const daemonStrategy = fc.constantFrom<object>(
  {},
  { type: "OnDelete" },
  { rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } },
);
const agent = fc
  .tuple(tag, selection, tolerations, daemonStrategy)
  .map(([tag, selection, tolerations, updateStrategy]) =>
    daemonSet("agent", app(tag), { spec: { updateStrategy, template: { spec: { ...selection, tolerations } } } }),
  );
const task = fc
  .tuple(fc.integer({ min: 1, max: 2 }), sometimes)
  .map(([completions, suspend]) => job("task", app(1), { spec: { completions, parallelism: 2, suspend } }));

async function children(shop: Project): Promise<Untyped[]> {
  const lists = Object.entries(COLLECTIONS).map(async ([kind, group]) => {
    const { items } = await shop.cluster.get(`${group}/namespaces/${shop.name}/${kind.toLowerCase()}s`);
    return items.map(({ metadata }: Untyped) => ({ kind, uid: metadata.uid }));
  });
  return (await Promise.all(lists)).flat();
}

function tally(before: Untyped[], after: Untyped[], kind: string) {
  const [old = [], now = []] = [before, after].map((all) =>
    all.filter((one) => one.kind === kind).map(({ uid }) => uid),
  );
  return {
    added: now.filter((uid) => !old.includes(uid)).length,
    deleted: old.filter((uid) => !now.includes(uid)).length,
  };
}

describe.concurrent("the real controllers do what was predicted", () => {
  const workloads = { Deployment: web, StatefulSet: db, DaemonSet: agent, Job: task };
  const cases = Object.keys(workloads).flatMap((kind) => SEEDS.map((seed) => [kind, seed] as const));

  test.for(cases)("for a %s, seed %i", { timeout: 600_000 }, async ([kind, seed], { expect }) => {
    const shop = project([], { cluster });
    const arbitrary = mostly(workloads[kind as keyof typeof workloads]);
    let before: Untyped[] = [];
    const happened = new Set<string>();
    const edits = await fc.sample(arbitrary, { seed, numRuns: ROUNDS });
    // Each run ends with the deletion of an owner that has children, and that takes its claims along.
    const owning = {
      Deployment: { replicas: 3, paused: false },
      Job: { suspend: false },
      StatefulSet: { replicas: 3, persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" } },
    }[kind];
    const last = merged(edits.findLast(Boolean), { spec: owning ?? {} });
    for (const workload of [...edits, last, undefined]) {
      shop.set(configMap("stays"), ...(workload ? [workload] : []));
      const { prediction } = (await shop.plan({ allowDelete: true })).changes.find(({ id }) => id.includes(kind)) ?? {};
      await shop.apply({ allowDelete: true });
      const story = JSON.stringify([workload?.spec, prediction?.description]);
      // An effect that came late, and unpredicted, would show here.
      const known = before.map(({ uid }) => uid);
      for (const { uid } of nodes(prediction?.initialObjectTree).slice(1)) expect(known, story).toContain(uid);

      const predicted = prediction ? summaryOf(prediction) : {};
      const settled = async () => {
        const after = await children(shop);
        for (const child of Object.keys(COLLECTIONS)) {
          const { added = 0, deleted = 0 } = predicted[child] ?? {};
          expect(tally(before, after, child), `${child} ${story}`).toEqual({ added, deleted });
        }
        return after;
      };
      const after = await vi.waitFor(settled, { timeout: 30_000, interval: 150 });
      for (const child of Object.keys(COLLECTIONS))
        for (const [verb, count] of Object.entries(tally(before, after, child)))
          if (count > 0) happened.add(`${child} ${workload ? verb : "collected"}`);
      before = after;
    }
    const owned = { Deployment: ["ReplicaSet"], StatefulSet: ["PersistentVolumeClaim"] }[kind] ?? [];
    for (const child of ["Pod", ...owned])
      expect([...happened]).toEqual(expect.arrayContaining([`${child} added`, `${child} collected`]));
  });
});

const limit = fc.constantFrom<number | string>(1, 2, 3, "10%", "34%", "50%");
const fleet = fc.integer({ min: 3, max: 6 });
const rollingStatefulSet = (podManagementPolicy: string) =>
  fc.tuple(fleet, limit).map(
    ([replicas, maxUnavailable]) =>
      (image: string) =>
        statefulSet("db", image, {
          spec: { replicas, podManagementPolicy, updateStrategy: { rollingUpdate: { maxUnavailable } } },
        }),
  );

/** Each gives a workload for an image. */
const PACED: Record<string, fc.Arbitrary<(image: string) => Untyped>> = {
  Deployment: fc
    .tuple(fleet, limit, fc.oneof(fc.constant(0), limit), fc.boolean(), sometimes)
    .map(([replicas, one, other, swapped, recreates]) => {
      const [maxSurge, maxUnavailable] = swapped ? [other, one] : [one, other];
      const strategy = recreates ? { type: "Recreate" } : { rollingUpdate: { maxSurge, maxUnavailable } };
      return (image) => deployment("web", image, { spec: { replicas, strategy } });
    }),
  "StatefulSet in order": rollingStatefulSet("OrderedReady"),
  "StatefulSet in parallel": rollingStatefulSet("Parallel"),
  "StatefulSet, where maxUnavailable is turned off": rollingStatefulSet("Parallel"),
  DaemonSet: fc.tuple(limit, fc.boolean()).map(([limit, surges]) => {
    const rollingUpdate = { maxSurge: surges ? limit : 0, maxUnavailable: surges ? 0 : limit };
    return (image) => daemonSet("agent", image, { spec: { updateStrategy: { rollingUpdate } } });
  }),
  Job: fc.tuple(fleet, fc.integer({ min: 1, max: 3 })).map(
    ([completions, parallelism]) =>
      (image) =>
        job("task", image, { spec: { completions, parallelism } }),
  ),
};

/**
 * The DaemonSet controller awaits its deletions by number, and counts every change to a terminating Pod as one. Once a
 * Pod has counted twice, it may act on a stale list and take a Pod too many.
 */
function untilCountedTwice(moments: Untyped[][]): Untyped[][] {
  const end = moments.findIndex((pods, index) =>
    moments[index - 1]?.some((earlier) => earlier.metadata.deletionTimestamp && !pods.includes(earlier)),
  );
  return end < 0 ? moments : moments.slice(0, end);
}

describe.concurrent("the real controllers keep the predicted pace", () => {
  const cases = Object.keys(PACED).flatMap((kind) => SEEDS.map((seed) => [kind, seed] as const));

  test.for(cases)("of a %s, seed %i", { timeout: 600_000 }, async ([kind, seed], { expect }) => {
    const makers = await fc.sample(PACED[kind], { seed, numRuns: LONG ? 8 : 2 });
    for (const make of makers) {
      const shop = project([], { cluster: kind.includes("turned off") ? sharedCluster() : cluster });
      await shop.set(kind === "Job" ? configMap("stays") : make(app(1))).apply();
      const image = `${images.heldPending}:2`;
      const { stdout } = await shop.set(make(image)).cli(["plan"]);
      const [, count, pace = count] =
        /(?:replaces|runs) (\d+) Pods, (?:(\d+) at a time|all at once)/.exec(stdout) ?? [];
      const story = JSON.stringify([make(image).spec, stdout]);

      const replay = await recordChanges(shop, [["v1", "Pod"]]);
      const applying = shop.apply();
      const isNew = ({ spec }: Untyped) => spec.containers[0].image === image;
      const inChange = (pods: Untyped[]) =>
        Math.max(
          pods.filter(({ status }) => status.phase === "Pending").length,
          kind === "Job" ? 0 : Number(count) - pods.filter(isServing).length,
        );
      // No new Pod can start, so the controller goes as far as its strategy lets it, and stops.
      const stalled = async () => {
        const { items } = await shop.cluster.get(`/api/v1/namespaces/${shop.name}/pods`);
        expect(inChange(items), story).toBeGreaterThanOrEqual(Number(pace));
        expect(items.some(isNew) && replay.quietFor() > 1000).toBe(true);
      };
      await vi.waitFor(stalled, { timeout: 60_000, interval: 100 });
      await shop.cluster.release(shop.name, image);
      await applying;
      const moments = replay.end();
      const mayOvershoot = kind === "DaemonSet" && make(image).spec.updateStrategy.rollingUpdate.maxSurge === 0;
      const paced = mayOvershoot ? untilCountedTwice(moments) : moments;
      expect(Math.max(...paced.map(inChange)), story).toBeLessThanOrEqual(Number(pace));
      const made = moments.flat().filter(isNew);
      expect(new Set(made.map(({ metadata }) => metadata.uid)).size, story).toBe(Number(count));
    }
  });
});
