import type { KubeObject } from "@fairlead/kube";
import {
  EVERY_ITEM,
  equalJson,
  fail,
  formatPath,
  type IndexPath,
  isObject,
  type Json,
  type JsonObject,
  type Path,
  parsePath,
  type Segment,
  valueAt,
  withLiveLines,
  withValue,
} from "@fairlead/model";
import { otherManagers } from "../fields/managers.ts";
import type { Intent } from "../fields/ownership.ts";
import { type Item, ownedBy, ownerLabelOf, selects } from "../item.ts";
import { RELEASE_NAME_ANNOTATION } from "../labels.ts";
import { lastApplied } from "../secrets.ts";
import type { Survey } from "./survey.ts";

const REPLICAS = ["spec", "replicas"];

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

function itemSegment(item: Json | undefined, index: number): Segment {
  return isObject(item) && typeof item.name === "string" ? { key: { name: item.name } } : index;
}

/** List items go by name where they have one, since the live list may hold more of them. */
export function byKey(object: JsonObject, path: IndexPath): Path {
  return path.map((segment, at) =>
    typeof segment === "number" ? itemSegment(valueAt(object, path.slice(0, at + 1)), segment) : segment,
  );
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

/** A generated password or certificate keeps its live value. A random Pod annotation is there to force a restart. */
function pinnedPaths({ object, resource }: Item, stepChanged: boolean): Path[] {
  const forcesRestart = (path: IndexPath): boolean => path.join(".").includes("template.metadata.annotations.");
  return (resource.unstable ?? [])
    .filter((path) => !(stepChanged && forcesRestart(path)) && !resource.generatedLines?.[path.join()])
    .map((path) => byKey(object, path));
}

/** A file that holds a generated password keeps that line as it is live, and takes edits to the others. */
function withKeptLines({ object, resource }: Item, live: KubeObject): KubeObject {
  return (resource.unstable ?? []).reduce((body, path) => {
    const text = withLiveLines(resource, path, valueAt(live, byKey(object, path)));
    return text === undefined ? body : withValue(body, path, text);
  }, object);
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
  return {
    desired: ownedBy(survey.owner, withKeptLines(item, live)),
    previous,
    adopting: ownerLabelOf(live) === undefined || (isInHelmRelease(live) && !isInHelmRelease(object)),
    force: step.options.forceApply === true,
    take: !autoscaler && survey.recordOf(item)?.autoscaled ? [REPLICAS] : [],
    leave: [...ignored, ...(autoscaler && !wakes ? [REPLICAS] : [])],
    pin: pinnedPaths(item, stepChanged),
    volatile: autoscaler !== ownAutoscaler,
  };
}
