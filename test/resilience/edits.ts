import * as fc from "fast-check";
import type { Untyped } from "../rig/api.ts";
import { autoscaler, configMap, deployment, type Files, manifest, merged, secret, service } from "../rig/index.ts";

export const STEPS = [
  { name: "base", manifests: "base.yaml" },
  { name: "top", manifests: "top.yaml", dependsOn: ["base"] },
];

export const word = fc.constantFrom("red", "green", "blue");
export const KEYS = ["one", "two", "three"];
const entries = (value: fc.Arbitrary<string>) =>
  fc.dictionary(fc.constantFrom(...KEYS), value, { noNullPrototype: true, size: "small" });
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const env = fc.uniqueArray(fc.record({ name: fc.constantFrom("A", "B", "C"), value: word }), {
  selector: ({ name }) => name,
});
const ports = fc
  .shuffledSubarray([80, 81, 82], { minLength: 1 })
  .map((numbers) => numbers.map((port) => ({ name: `p${port}`, port })));

const web = fc
  .record({
    tag: word,
    env,
    replicas: maybe(fc.constantFrom(1, 2)),
    strategy: maybe(fc.constantFrom("Recreate", "RollingUpdate")),
    sidecar: fc.boolean(),
    tier: fc.constantFrom("a", "a", "a", "b"),
  })
  .map(({ tag, env, replicas, strategy, sidecar, tier }) => {
    const labels = { app: "web", tier };
    const containers = [
      { name: "main", image: `app:${tag}`, env },
      ...(sidecar ? [{ name: "side", image: "side:1" }] : []),
    ];
    const template = { metadata: { labels }, spec: { containers } };
    return deployment(
      "web",
      {},
      { spec: { replicas, strategy: strategy && { type: strategy }, selector: { matchLabels: labels }, template } },
    );
  });

/** Each object that a project may hold, in all its variants. Enough ConfigMaps that plans list them. */
const OBJECTS: Record<string, fc.Arbitrary<Untyped>> = {
  ...Object.fromEntries(["a", "b", "c", "d"].map((name) => [name, entries(word).map((data) => configMap(name, data))])),
  frozen: word.map((one) => configMap("frozen", { one }, { immutable: true })),
  token: entries(word.map((text) => `secret-${text}-value`)).map((data) => secret("token", data)),
  service: ports.map((ports) => service("web", { spec: { ports } })),
  deployment: web,
  autoscaler: fc.constantFrom(10, 20).map((maxReplicas) => autoscaler("web", { spec: { maxReplicas } })),
  role: fc.shuffledSubarray(["get", "list", "watch"], { minLength: 1 }).map((verbs) =>
    manifest("rbac.authorization.k8s.io/v1", "Role", "reader", {
      rules: [{ apiGroups: [""], resources: ["pods"], verbs }],
    }),
  ),
};

export const SLOTS = Object.keys(OBJECTS);

/** What git holds: by slot, an object and its step. */
export type Source = Record<string, { step: string; object: Untyped } | undefined>;

const placed = (slot: string) =>
  fc
    .record({
      step: fc.constantFrom("base", "base", "top"),
      object: OBJECTS[slot] as fc.Arbitrary<Untyped>,
      labels: entries(word),
    })
    .map(({ step, object, labels }) => ({ step, object: merged(object, { metadata: { labels } }) }));

export const source: fc.Arbitrary<Source> = fc.record(Object.fromEntries(SLOTS.map((slot) => [slot, placed(slot)])));

/** The richest kind is drawn most often. */
export const slot = fc.oneof(
  { arbitrary: fc.constantFrom(...SLOTS), weight: 3 },
  { arbitrary: fc.constant("deployment"), weight: 1 },
);

/** Slots that are rewritten, moved or removed, to be spread over a source. */
export const edit = (minLength: number, maxLength: number): fc.Arbitrary<Source> =>
  fc
    .array(
      slot.chain((name) => fc.tuple(fc.constant(name), fc.option(placed(name), { nil: undefined, freq: 4 }))),
      { minLength, maxLength },
    )
    .map(Object.fromEntries);

export function objectsOf(git: Source, step?: string): Untyped[] {
  return Object.values(git).flatMap((entry) => (entry && (!step || entry.step === step) ? [entry.object] : []));
}

export function filesOf(git: Source): Files {
  return Object.fromEntries(STEPS.map(({ name, manifests }) => [manifests, objectsOf(git, name)]));
}

export const SEED = Number(process.env.FAIRLEAD_SEED ?? 1);
