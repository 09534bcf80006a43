import { readFileSync } from "node:fs";
import { Clusters } from "@fairlead/kube";
import type { Project, Untyped } from "../rig/index.ts";

/** The app as it stood at one revision of the cluster. */
export interface Moment {
  /** Ready Pods. */
  active: number;
  canary: number;
  /** The canary's weight, while a route has one. */
  weight?: number;
  services: string[];
}

function weightOf({ kind, spec }: Untyped): number | undefined {
  const backends = kind === "HTTPRoute" ? spec.rules[0].backendRefs : spec.http[0].route;
  return backends.find(({ name, destination }) => (name ?? destination.host) === "api-canary")?.weight;
}

function momentOf(objects: Untyped[]): Moment {
  const of = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
  const ready = (role: string): number =>
    of("Pod").filter(
      ({ metadata, status }) =>
        metadata.labels["fairlead.dev/role"] === role &&
        !metadata.deletionTimestamp &&
        status.conditions?.some(({ type, status }) => type === "Ready" && status === "True"),
    ).length;
  const [weight] = of("HTTPRoute", "VirtualService").map(weightOf);
  const services = of("Service").map(({ metadata }) => metadata.name);
  return { active: ready("active"), canary: ready("target"), weight, services };
}

/** Watches the app from now on. The returned function stops, and replays every change in the order of etcd. */
export async function witness(app: Project, ...more: [apiVersion: string, kind: string][]) {
  const clusters = new Clusters(readFileSync(app.cluster.kubeconfig, "utf8"));
  const cluster = clusters.connect(undefined, {});
  const stop = new AbortController();
  const changes: { revision: number; object: Untyped; deleted: boolean }[] = [];
  for (const [apiVersion, kind] of [["v1", "Pod"], ["v1", "Service"], ...more]) {
    const address = { type: await cluster.resolve(apiVersion, kind), namespace: app.name };
    const onChange = (change, object) =>
      changes.push({ revision: Number(object.metadata.resourceVersion), object, deleted: change === "DELETED" });
    await new Promise<void>((onSynced, reject) => {
      cluster.follow(address, { signal: stop.signal, onChange, onSynced }).catch(reject);
    });
  }
  const start = Math.max(...changes.map(({ revision }) => revision));
  return (): Moment[] => {
    stop.abort();
    clusters.close();
    const objects = new Map<string, Untyped>();
    return changes
      .sort((one, other) => one.revision - other.revision)
      .flatMap(({ revision, object, deleted }) => {
        if (deleted) objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, object);
        return revision >= start ? momentOf([...objects.values()]) : [];
      });
  };
}

/** The moments that broke a rule, for an app that needs `desired` Pods. */
export function breaches(moments: Moment[], desired: number): Moment[] {
  return moments.filter(({ active, canary, weight, services }) => {
    if (active + canary < desired) return true;
    if (weight === undefined) return false;
    const dangling = !services.includes("api-active") || !services.includes("api-canary");
    return dangling || weight * desired > 100 * canary || (100 - weight) * desired > 100 * active;
  });
}

export function distinct<T>(values: T[]): T[] {
  return values.filter((value, index) => index === 0 || value !== values[index - 1]);
}
