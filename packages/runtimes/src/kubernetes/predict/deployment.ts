import type { KubeObject } from "@fairlead/kube";
import { equalJson, valueAt, withValue } from "@fairlead/model";
import { hasCanary } from "../canary/index.ts";
import { TEMPLATE } from "../kinds.ts";
import { REVISION_ANNOTATION } from "../labels.ts";
import {
  activePods,
  childOf,
  type Effect,
  NO_EFFECT,
  oldestFirst,
  portion,
  replicasOf,
  type Situation,
  scaled,
  specOf,
} from "./effect.ts";

const HASH_LABEL = [...TEMPLATE, "metadata", "labels", "pod-template-hash"];

function hasTemplateOf(deployment: KubeObject | undefined, set: KubeObject): boolean {
  return equalJson(valueAt(withValue(set, HASH_LABEL, undefined), TEMPLATE), valueAt(deployment, TEMPLATE));
}

function revisionOf({ metadata }: KubeObject): number {
  return Number(metadata.annotations?.[REVISION_ANNOTATION] ?? 0);
}

function paceOf(next: KubeObject, replicas: number): number {
  if (specOf(next, "strategy", "type") === "Recreate") return Infinity;
  const limit = (name: string, round: (exact: number) => number): number =>
    portion(specOf(next, "strategy", "rollingUpdate", name) ?? "25%", replicas, round);
  return Math.max(1, limit("maxSurge", Math.ceil) + limit("maxUnavailable", Math.floor));
}

/** Those beyond the history's limit. They are deleted once they have no replicas. */
function beyondHistory(next: KubeObject, old: KubeObject[]): KubeObject[] {
  const surplus = old.length - Number(specOf(next, "revisionHistoryLimit") ?? 10);
  return old.toSorted((one, other) => revisionOf(one) - revisionOf(other)).slice(0, Math.max(0, surplus));
}

/** It rolls nothing out, but still scales, and trims its history. */
function whilePaused(situation: Situation, sets: KubeObject[], current: KubeObject | undefined): Effect {
  const { next, newTemplate, forest } = situation;
  const replicas = replicasOf(situation);
  const active = sets.filter((set) => specOf(set, "replicas") !== 0);
  const surplus = beyondHistory(
    next,
    sets.filter((other) => other !== current),
  );
  const set = active[0] ?? current ?? sets.findLast((other) => !surplus.includes(other));
  if (active.length > 1) return { ...NO_EFFECT, unpredicted: "a rollout that is paused halfway" };
  const scales = set !== undefined && specOf(set, "replicas") !== replicas;
  const { created, deleted } = scales ? scaled(set, replicas, forest) : NO_EFFECT;
  const forgotten = surplus.filter((old) => old !== set || replicas === 0);
  return {
    created,
    updated: scales ? [set] : [],
    deleted: [...deleted, ...forgotten],
    ...(newTemplate && !scales && { description: "replaces no Pods while it is paused" }),
  };
}

export function predictDeployment(situation: Situation): Effect {
  const { live, next, newTemplate, forest } = situation;
  const replicas = replicasOf(situation);
  const sets = oldestFirst(forest.childrenOf(next, "ReplicaSet"));
  // A template that was used before gets its ReplicaSet back.
  const current = sets.find((set) => hasTemplateOf(newTemplate ? next : live, set));
  if (specOf(next, "paused") === true) return whilePaused(situation, sets, current);

  const target = current ?? childOf(next, "apps/v1", "ReplicaSet", `${next.metadata.name}-*`);
  const old = sets.filter((set) => set !== current);
  const { created, deleted } = scaled(target, replicas, forest);
  return {
    created: current ? created : [target, ...created],
    updated: sets.filter((set) => specOf(set, "replicas") !== (set === current ? replicas : 0)),
    deleted: [...deleted, ...old.flatMap((set) => activePods(set, forest)), ...beyondHistory(next, old)],
    pace: paceOf(next, replicas),
    ...(live && newTemplate && hasCanary(next) && { unpredicted: "the temporary Pods of its canary" }),
  };
}
