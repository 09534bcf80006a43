import * as fc from "fast-check";
import { describe, test, vi } from "vitest";
import { daemonSet, deployment, job, type Project, project, statefulSet, type Untyped } from "../rig/index.ts";
import { app, nodes, summaryOf } from "./objects.ts";

const LONG = process.env.FAIRLEAD_LONG !== undefined;
const ROUNDS = LONG ? 25 : 7;
const COLLECTIONS = { ReplicaSet: "/apis/apps/v1", Pod: "/api/v1", PersistentVolumeClaim: "/api/v1" };

const tag = fc.integer({ min: 1, max: 3 });
const replicas = fc.integer({ min: 0, max: 3 });
const sometimes = fc.constantFrom(false, false, false, true);
const mostly = <T>(value: fc.Arbitrary<T>) => fc.option(value, { freq: 8, nil: undefined });
const claims = [
  { metadata: { name: "data" }, spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
];

const web = fc
  .tuple(tag, replicas, fc.integer({ min: 0, max: 2 }), fc.constantFrom("RollingUpdate", "Recreate"), sometimes)
  .map(([tag, replicas, revisionHistoryLimit, type, paused]) =>
    deployment("web", app(tag), { spec: { replicas, revisionHistoryLimit, strategy: { type }, paused } }),
  );
const db = fc
  .tuple(tag, replicas, fc.constantFrom(0, 0, 1, 2), fc.constantFrom("Retain", "Delete"), sometimes)
  .map(([tag, replicas, partition, whenScaled, shifted]) =>
    statefulSet("db", app(tag), {
      spec: {
        replicas,
        ordinals: { start: shifted ? 1 : 0 },
        updateStrategy: { rollingUpdate: { partition } },
        persistentVolumeClaimRetentionPolicy: { whenScaled },
        volumeClaimTemplates: claims,
      },
    }),
  );
const agent = fc
  .tuple(tag, sometimes)
  .map(([tag, onDelete]) =>
    daemonSet("agent", app(tag), { spec: { updateStrategy: { type: onDelete ? "OnDelete" : "RollingUpdate" } } }),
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
  const cases = Object.keys(workloads).flatMap((kind) => (LONG ? [1, 2, 3] : [1]).map((seed) => [kind, seed] as const));

  test.for(cases)("for a %s, seed %i", { timeout: 600_000 }, async ([kind, seed], { expect }) => {
    const shop = project();
    const arbitrary = mostly(workloads[kind as keyof typeof workloads]);
    let before: Untyped[] = [];
    let moved = 0;
    for (const workload of await fc.sample(arbitrary, { seed, numRuns: ROUNDS })) {
      shop.set({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "stays" } }, ...(workload ? [workload] : []));
      const { prediction } = (await shop.plan({ allowDelete: true })).changes.find(({ id }) => id.includes(kind)) ?? {};
      await shop.apply({ allowDelete: true });
      const story = JSON.stringify([workload?.spec, prediction?.description]);
      // An effect that came late, and unpredicted, would show here.
      const known = before.map(({ uid }) => uid);
      for (const { uid } of nodes(prediction?.initialObjectTree).slice(1)) expect(known, story).toContain(uid);

      const predicted = prediction ? summaryOf(prediction) : {};
      // The rig has two nodes.
      if (prediction?.description.includes("each node")) predicted.Pod = { added: 2 };
      const settled = async () => {
        const after = await children(shop);
        for (const child of Object.keys(COLLECTIONS)) {
          const { added = 0, deleted = 0 } = predicted[child] ?? {};
          expect(tally(before, after, child), `${child} ${story}`).toEqual({ added, deleted });
        }
        return after;
      };
      const after = await vi.waitFor(settled, { timeout: 30_000, interval: 150 });
      moved += Object.values(tally(before, after, "Pod")).reduce((sum, count) => sum + count);
      before = after;
    }
    expect(moved).toBeGreaterThan(2);
  });
});
