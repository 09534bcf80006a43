import type { History, Scope } from "@fairlead/engine";
import type { KubeObject } from "@fairlead/kube";
import { fail, locatedIdentity, type Resource, type Spec, STRATEGY_ANNOTATION, valueAt } from "@fairlead/model";
import { type Slot, slotsOf, withImages } from "@fairlead/render";
import { leadsTo } from "@fairlead/runtimes";

function keyOf({ resource, path, container }: Slot): string {
  return JSON.stringify([locatedIdentity(resource), path.slice(0, -1), container]);
}

/** Without these, a canary could not go by weights. */
function routingOf({ attributes: app }: Resource, { resources }: Spec): Resource[] {
  if (valueAt(app, ["metadata", "annotations", STRATEGY_ANNOTATION]) === undefined) return [];
  return resources.filter(
    ({ type, attributes }) => type === "Kubernetes" && leadsTo(attributes as KubeObject, app as KubeObject),
  );
}

/** The last release's spec with the images of `wanted`, and the scope of the objects in which those differ. */
export async function poked(wanted: Spec, history: History): Promise<{ spec: Spec; scope?: Scope }> {
  const { latest, unfinished, ledger } = history;
  if (!latest || latest.operation === "destroy") {
    fail("no-release", "poke-images changes the last release, and there is none. Run a full deploy first.");
  }
  const stored = await history.specOf(latest.revision);
  const images = new Map(slotsOf(wanted).map((slot) => [keyOf(slot), slot.written]));
  // Left as they were, so that the next full deploy sees them change and runs them.
  const hooks = new Set(ledger.resources.filter(({ hook }) => hook).map(({ id }) => id));
  const changed = slotsOf(stored).flatMap((slot): [Slot, string][] => {
    const image = images.get(keyOf(slot));
    return image === undefined || image === slot.written || hooks.has(slot.resource.id) ? [] : [[slot, image]];
  });
  const spec = withImages(stored, changed);
  // Any part of an unfinished release may be unwritten, so all of it is seen through.
  if (unfinished) return { spec };
  const touched = changed.flatMap(([{ resource }]) => [resource, ...routingOf(resource, stored)]);
  const ids = new Set(touched.map(locatedIdentity));
  const steps = new Set(touched.map(({ step }) => step));
  return { spec, scope: { hasStep: (name) => steps.has(name), has: (record) => ids.has(locatedIdentity(record)) } };
}
