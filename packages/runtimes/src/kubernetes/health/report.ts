import type { Cluster } from "@fairlead/kube";
import type { Masker, ResourceHealth, Spec, Step } from "@fairlead/model";
import { type Item, itemOf } from "../item.ts";
import { removesItself } from "../kinds.ts";
import { diagnose } from "./diagnose.ts";
import { Judges } from "./judge.ts";
import { failed, type Health, READY } from "./rules.ts";

/** The health of every resource but the hooks, as it is now. */
export function reportHealth(
  cluster: Cluster,
  spec: Spec,
  masker: Masker,
  signal: AbortSignal,
): Promise<ResourceHealth[]> {
  const judges = new Judges(cluster, signal);
  const healthOf = async (item: Item): Promise<Health> => {
    const { apiVersion, kind, metadata } = item.object;
    const type = await cluster.resolve(apiVersion, kind);
    if (!type) return failed("the cluster does not serve its kind");
    const address = { type, namespace: metadata.namespace, name: metadata.name };
    const judge = await judges.for(item, address);
    const live = await cluster.get(address, { metadataOnly: !judge, signal });
    if (!live) return removesItself(item.object) ? READY : failed("it is missing");
    const health = live.metadata.deletionTimestamp ? failed("it is being deleted") : (judge?.(live) ?? READY);
    if (health.state === "ready") return health;
    return { ...health, message: [health.message, ...(await diagnose(live, cluster, masker))].join("\n") };
  };
  const steps = new Map(spec.steps.map((step) => [step.name, step]));
  const items = spec.resources.map((resource) => itemOf(resource, steps.get(resource.step) as Step));
  return Promise.all(
    items.filter(({ hook }) => !hook).map(async (item) => ({ id: item.id, ...(await healthOf(item)) })),
  );
}
