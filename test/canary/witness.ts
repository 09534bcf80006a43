import { isServing, recordChanges } from "../rig/changes.ts";
import type { Project, Untyped } from "../rig/index.ts";

/** The app as it stood at one revision of the cluster. */
export interface Moment {
  /** Ready Pods. */
  active: number;
  canary: number;
  /** The canary's weight, while a route has one. */
  weight?: number;
  services: string[];
  /** While it is being ramped: the most traffic that the step after the last one reached would give it. */
  limit?: number;
}

function weightOf({ kind, spec }: Untyped): number | undefined {
  const backends = kind === "HTTPRoute" ? spec.rules[0].backendRefs : spec.http[0].route;
  return backends.find(({ name, destination }) => (name ?? destination.host) === "api-canary")?.weight;
}

function limitOf({ metadata: { annotations = {} } }: Untyped): number[] {
  const { ramp } = JSON.parse(annotations["fairlead.dev/canary-state"] ?? "{}");
  return ramp?.state === "canarying" ? [ramp.step + JSON.parse(annotations["fairlead.dev/canary"]).step] : [];
}

function momentOf(objects: Untyped[]): Moment {
  const of = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
  const ready = (role: string): number =>
    of("Pod").filter((pod) => pod.metadata.labels["fairlead.dev/role"] === role && isServing(pod)).length;
  const [weight] = of("HTTPRoute", "VirtualService").map(weightOf);
  const [limit] = of("Deployment").flatMap(limitOf);
  const services = of("Service").map(({ metadata }) => metadata.name);
  return { active: ready("active"), canary: ready("target"), weight, services, limit };
}

/** Watches the app from now on. The returned function stops, and replays every change in the order of etcd. */
export async function witness(app: Project, ...more: [apiVersion: string, kind: string][]) {
  const replay = await recordChanges(app, [["v1", "Pod"], ["v1", "Service"], ["apps/v1", "Deployment"], ...more]);
  return (): Moment[] => replay.end().map(momentOf);
}

/** The moments that broke a rule, for an app that needs `desired` Pods. */
export function breaches(moments: Moment[], desired: number): Moment[] {
  return moments.filter(({ active, canary, weight, services, limit = 100 }) => {
    if (active + canary < desired) return true;
    // A ratio is only as fine as one Pod.
    if (weight === undefined) return 100 * (canary - 1) >= limit * (active + canary);
    if (weight > limit) return true;
    const dangling = !services.includes("api-active") || !services.includes("api-canary");
    return dangling || weight * desired > 100 * canary || (100 - weight) * desired > 100 * active;
  });
}

export function distinct<T>(values: T[]): T[] {
  return values.filter((value, index) => index === 0 || value !== values[index - 1]);
}
