import type { KubeObject } from "@fairlead/kube";
import {
  EVERY_ITEM,
  equalJson,
  fail,
  formatPath,
  isObject,
  isPodAnnotation,
  type Json,
  type JsonObject,
  type Path,
  parsePath,
  type Segment,
  stablePath,
  valueAt,
} from "@fairlead/model";
import { otherManagers } from "../fields/managers.ts";
import { controllerFields, type Intent } from "../fields/ownership.ts";
import { type Item, ownedBy, ownerLabelOf, selects } from "../item.ts";
import { REPLICAS } from "../kinds.ts";
import { RELEASE_NAME_ANNOTATION } from "../labels.ts";
import { lastApplied } from "../secrets.ts";
import { generatedValuesOf } from "./generated.ts";
import type { Survey } from "./survey.ts";

function isInHelmRelease({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[RELEASE_NAME_ANNOTATION] !== undefined;
}

function ignoredFields({ object, step }: Item): string[] {
  return (step.options.ignoreFields ?? []).filter((rule) => selects(rule, object)).flatMap(({ paths }) => paths);
}

/** The settings that change what an apply sends. A record made under other settings proves nothing. */
export function saltOf(item: Item, survey: Survey): string {
  const autoscaled = survey.supplies.autoscalerOf(item.object) !== undefined;
  return `${survey.owner}:${autoscaled}:${item.step.options.forceApply === true}:${ignoredFields(item)}${item.resource.hashKey ?? ""}`;
}

function itemSegment(item: Json, index: number): Segment {
  return isObject(item) && typeof item.name === "string" ? { key: { name: item.name } } : index;
}

function expand(object: JsonObject, path: Path): Path[] {
  const at = path.indexOf(EVERY_ITEM);
  if (at < 0) return [path];
  const items = valueAt(object, path.slice(0, at));
  return Array.isArray(items)
    ? items.flatMap((item, index) => expand(object, path.with(at, itemSegment(item, index))))
    : [];
}

export function ignoredPaths(item: Item): Path[] {
  return ignoredFields(item).flatMap((text) => {
    const remedy = 'Write it as plans do, such as spec.containers[name=web].image or metadata.labels["a.b/c"].';
    const path =
      parsePath(text) ?? fail("bad-path", `ignoreFields of step ${item.step.name}: "${text}" is no path. ${remedy}`);
    return expand(item.object, path);
  });
}

export interface PlannedIntent extends Intent {
  /** It rests on something that the record does not cover, so that the next plan must look again. */
  volatile: boolean;
}

export async function intentFor(
  item: Item,
  live: KubeObject,
  stepChanged: boolean,
  survey: Survey,
): Promise<PlannedIntent> {
  const { object, resource, step } = item;
  const ownAutoscaler = survey.supplies.autoscalerOf(object);
  const scalable = valueAt(live, REPLICAS) !== undefined;
  const autoscaler = ownAutoscaler ?? (scalable ? await survey.foreignAutoscalerOf(object) : undefined);
  // The last rendering costs a read, and matters only where someone else has a say.
  const ignored = ignoredPaths(item);
  const shared = autoscaler !== undefined || ignored.length > 0 || otherManagers(live).length > 0;
  const previous = shared ? ((await survey.previous(item)) ?? lastApplied(live)) : undefined;

  const isEdited = (path: Path): boolean => {
    const authored = valueAt(object, path);
    return previous !== undefined && authored !== undefined && !equalJson(authored, valueAt(previous, path));
  };
  for (const path of ignored.filter(isEdited)) {
    const message = `The change to ${formatPath(path)} of ${item.id} is not applied: ignoreFields lists it.`;
    survey.warn("ignored", message, resource);
  }
  if (autoscaler && isEdited(REPLICAS)) {
    const message = `The change to spec.replicas of ${item.id} is not applied: the autoscaler ${autoscaler} sets it.`;
    survey.warn("autoscaled", `${message} Change the autoscaler's bounds instead.`, resource);
  }
  // An autoscaler never acts on a workload at zero, so one that arrives must not inherit the zero that git set.
  const wakes = ownAutoscaler !== undefined && valueAt(live, REPLICAS) === 0 && valueAt(previous, REPLICAS) === 0;
  const left = resource.shapes ? [...ignored, ...controllerFields(live).map(({ path }) => path)] : [];
  const generated = await generatedValuesOf(item, live, stepChanged, survey, left);
  // A random Pod annotation is there to force a restart.
  const pinned = generated.kept.filter((path) => !(stepChanged && isPodAnnotation(path)));
  return {
    desired: ownedBy(survey.owner, generated.object),
    previous,
    adopting: ownerLabelOf(live) === undefined || (isInHelmRelease(live) && !isInHelmRelease(object)),
    force: step.options.forceApply === true,
    take: !autoscaler && survey.recordOf(item)?.autoscaled ? [REPLICAS] : [],
    leave: [...ignored, ...(autoscaler && !wakes ? [REPLICAS] : [])],
    pin: pinned.map((path) => stablePath(object, path)),
    volatile: autoscaler !== ownAutoscaler,
  };
}
