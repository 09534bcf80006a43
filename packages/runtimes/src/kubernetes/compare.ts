import type { KubeObject } from "@fairlead/kube";
import {
  equalJson,
  identityOf,
  type JsonObject,
  type PlannedChange,
  type Resource,
  readableShape,
  type Spec,
  withoutGenerated,
} from "@fairlead/model";
import { hookOf } from "./hook.ts";
import { removalOf } from "./plan/removals.ts";
import { secretPaths } from "./secrets.ts";
import { visible } from "./visible.ts";

const UNCHECKED = "planned offline";

function shown(resource: Resource): JsonObject {
  const shapes = Object.entries(resource.shapes ?? {}).map(([at, shape]) => [
    at,
    typeof shape === "string" ? readableShape(shape) : shape,
  ]);
  const attributes = withoutGenerated({ ...resource, shapes: Object.fromEntries(shapes) }, "(generated)");
  return visible(attributes as KubeObject, attributes);
}

export function compareSpecs(before: Spec, after: Spec): PlannedChange[] {
  const old = new Map(before.resources.map((resource) => [identityOf(resource.id), resource]));
  const kept = new Set(after.resources.map(({ id }) => identityOf(id)));
  const written = after.resources.flatMap((resource): PlannedChange[] => {
    const { id, step } = resource;
    const previous = old.get(identityOf(id));
    const sides = { before: previous && shown(previous), after: shown(resource) };
    if (equalJson(sides.before, sides.after)) return [];
    const hook = hookOf(resource);
    const action = previous ? "update" : "create";
    const how = hook ? ({ action: "hook", reason: hook.phases.join(", ") } as const) : ({ action } as const);
    return [{ id, step, ...how, ...sides, sensitive: secretPaths(sides.before, sides.after), unchecked: UNCHECKED }];
  });
  const dropped = before.resources.filter(({ id }) => !kept.has(identityOf(id)));
  return [
    ...written,
    ...dropped.map(({ id, step, attributes }) => ({
      ...removalOf(id, step, attributes as KubeObject),
      unchecked: UNCHECKED,
    })),
  ];
}
