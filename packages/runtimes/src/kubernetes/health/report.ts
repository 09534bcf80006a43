import type { Address, Cluster } from "@fairlead/kube";
import { type Masker, ownerOf, type ResourceHealth, type Spec, type Step, type TargetRef } from "@fairlead/model";
import { type Item, itemOf, refOf } from "../item.ts";
import { removesItself } from "../kinds.ts";
import { LiveObjects } from "../plan/live.ts";
import { diagnose } from "./diagnose.ts";
import { type Judge, Judges } from "./judge.ts";
import { failed, type Health, READY } from "./rules.ts";

interface Check {
  item: Item;
  /** Absent where the cluster lacks its kind. */
  address?: Address;
  judge?: Judge;
}

/** The health of every resource but the hooks, as it is now. */
export async function reportHealth(
  cluster: Cluster,
  spec: Spec,
  masker: Masker,
  signal: AbortSignal,
  target: TargetRef,
): Promise<ResourceHealth[]> {
  const judges = new Judges(cluster, signal);
  const objects = new LiveObjects(cluster, ownerOf(target), masker, signal);
  const announce = async (item: Item): Promise<Check> => {
    const ref = refOf(item.object);
    const type = await cluster.resolve(ref.apiVersion, ref.kind);
    if (!type) return { item };
    const address = { type, namespace: ref.namespace, name: ref.name };
    const judge = await judges.for(item, address);
    objects.expect(ref, judge !== undefined);
    return { item, address, judge };
  };
  const healthOf = async ({ item, address, judge }: Check): Promise<Health> => {
    if (!address) return failed("the cluster does not serve its kind");
    const live = await objects.read(address, judge !== undefined);
    if (!live) return removesItself(item.object) ? READY : failed("it is missing");
    const health = live.metadata.deletionTimestamp ? failed("it is being deleted") : (judge?.(live) ?? READY);
    if (health.state === "ready") return health;
    return { ...health, message: [health.message, ...(await diagnose(live, cluster, masker))].join("\n") };
  };
  const steps = new Map(spec.steps.map((step) => [step.name, step]));
  const items = spec.resources.map((resource) => itemOf(resource, steps.get(resource.step) as Step));
  const checks = await Promise.all(items.filter(({ hook }) => !hook).map(announce));
  return Promise.all(checks.map(async (check) => ({ id: check.item.id, ...(await healthOf(check)) })));
}
