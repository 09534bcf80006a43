import { equalJson, type Json } from "@fairlead/model";
import { activePods, type Effect, NO_EFFECT, newPods, outdatedIn, portion, type Situation, specOf } from "./effect.ts";

const PLACEMENT = [["nodeSelector"], ["nodeName"], ["tolerations"], ["hostNetwork"], ["affinity", "nodeAffinity"]];

/** Nodes are not read, so the Pods that run now stand for the nodes that it selects. */
export function predictDaemonSet(situation: Situation): Effect {
  const { live, next, newTemplate, forest } = situation;
  if (!live) {
    return { ...NO_EFFECT, description: "creates a Pod on each node that it selects", unpredicted: "how many that is" };
  }
  const moves =
    newTemplate &&
    PLACEMENT.some(
      (path) => !equalJson(specOf(live, "template", "spec", ...path), specOf(next, "template", "spec", ...path)),
    );
  const unpredicted = moves ? "the Pods that come or go because it selects other nodes" : undefined;
  if (specOf(next, "updateStrategy", "type") === "OnDelete") {
    return {
      ...NO_EFFECT,
      unpredicted,
      ...(newTemplate && { description: "replaces no Pods until they are deleted" }),
    };
  }
  const pods = activePods(next, forest);
  const deleted = pods.filter(outdatedIn(situation));
  const limit = (name: string, otherwise: Json): number =>
    portion(specOf(next, "updateStrategy", "rollingUpdate", name) ?? otherwise, pods.length, Math.ceil);
  const pace = limit("maxSurge", 0) || limit("maxUnavailable", 1);
  return { created: newPods(next, deleted.length), deleted, pace, unpredicted };
}
