import type { KubeObject } from "@fairlead/kube";
import { groupKind, STRATEGY_ANNOTATION } from "@fairlead/model";
import type { Strategy } from "../apply/strategy.ts";
import { CANARY_STATE_ANNOTATION } from "../labels.ts";
import type { ObjectPlanner } from "../plan/objects.ts";
import type { Outcome } from "../plan/outcome.ts";
import type { Survey } from "../plan/survey.ts";

export function hasCanary(object: KubeObject): boolean {
  return object.metadata.annotations?.[STRATEGY_ANNOTATION] !== undefined && groupKind(object) === "Deployment.apps";
}

function isConcerned({ item, live, change }: Outcome): boolean {
  if (!live) return false;
  return (
    (change !== undefined && hasCanary(item.object)) || CANARY_STATE_ANNOTATION in (live.metadata.annotations ?? {})
  );
}

/** Loads the rest of this folder only where a canary is due, or was left behind. */
export async function planStrategies(outcomes: Outcome[], planner: ObjectPlanner, survey: Survey): Promise<Strategy[]> {
  const concerned = survey.input.purpose === "drift" ? [] : outcomes.filter(isConcerned);
  if (concerned.length === 0) return [];
  const { canaryStrategy } = await import("./strategy.ts");
  const planned = concerned.map((outcome) => planner.guarded(outcome.item, canaryStrategy(outcome, outcomes, survey)));
  return (await Promise.all(planned)).filter((strategy) => strategy !== undefined);
}
