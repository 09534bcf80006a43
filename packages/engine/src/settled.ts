// A chart that makes a password once and then finds it with `lookup` renders differently after its first release,
// though nothing was edited: the password stops being random, and so does any checksum of it on a Pod template.
// Taken for an edit, that would upgrade a Helm release and restart Pods for nothing.
import {
  equalJson,
  groupBy,
  type IndexPath,
  isPodAnnotation,
  locatedId,
  type Resource,
  type Spec,
  valueAt,
  withoutGenerated,
} from "@fairlead/model";

const CHECKSUM = /^[0-9a-f]{32,}$/;

function isChecksum({ attributes }: Resource, path: IndexPath): boolean {
  return isPodAnnotation(path) && CHECKSUM.test(String(valueAt(attributes, path)));
}

/** The values that were random `before` and no longer are. Undefined if anything else differs, or one of them does. */
function settledIn(now: Resource, before: Resource): IndexPath[] | undefined {
  const random = new Set(now.unstable?.map((path) => path.join()));
  const { unstable = [] } = before;
  const settled = unstable.filter((path) => !random.has(path.join()));
  const isKept = (path: IndexPath): boolean => {
    const key = path.join();
    if (isChecksum(now, path)) return true;
    if (random.has(key)) return equalJson(now.shapes?.[key], before.shapes?.[key]);
    return equalJson(valueAt(now.attributes, path), valueAt(before.attributes, path));
  };
  const authored = withoutGenerated({ ...before, attributes: now.attributes });
  const isSame = settled.length + random.size === unstable.length && unstable.every(isKept);
  return isSame && equalJson(authored, withoutGenerated(before)) ? settled : undefined;
}

function hasOnlySettled(resources: Resource[], released: Map<string, Resource>): boolean {
  let foundValue = false;
  for (const resource of resources) {
    const before = released.get(locatedId(resource));
    const settled = before && settledIn(resource, before);
    if (!settled) return false;
    foundValue ||= settled.some((path) => !isPodAnnotation(path));
  }
  return foundValue;
}

/** In each step where nothing else changed, what was generated in `last` still counts as generated, and so stays. */
export function withSettledValues(spec: Spec, last: Spec): Spec {
  const released = new Map(last.resources.map((resource) => [locatedId(resource), resource]));
  const byStep = ({ resources }: Spec): Map<string, Resource[]> => groupBy(resources, ({ step }) => step);
  const before = byStep(last);
  const inputsOf = ({ steps }: Spec, step: string): string | undefined =>
    steps.find(({ name }) => name === step)?.chartInputs;
  const steps = new Set(
    [...byStep(spec)]
      // An edit may show in a checksum alone.
      .filter(([step]) => inputsOf(spec, step) === inputsOf(last, step))
      .filter(([step, own]) => own.length === before.get(step)?.length && hasOnlySettled(own, released))
      .map(([step]) => step),
  );
  const resources = spec.resources.map((resource) => {
    const { unstable, generatedLines, shapes } = released.get(locatedId(resource)) ?? {};
    return unstable && steps.has(resource.step) ? { ...resource, unstable, generatedLines, shapes } : resource;
  });
  return { ...spec, resources };
}
