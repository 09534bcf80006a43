import type { KubeObject } from "@fairlead/kube";
import { equalJson, type Json } from "@fairlead/model";
import { activePods, type Effect, NO_EFFECT, newPods, outdatedIn, portion, type Situation, specOf } from "./effect.ts";
import { nodeOf, nodesFor, placementOf } from "./placement.ts";

const NODES_UNREAD = "since Nodes could not be read";

/** Without the Nodes, the Pods that run now stand for those that it selects. */
export function predictDaemonSet(situation: Situation): Effect {
  const { live, next, newTemplate, forest, nodes } = situation;
  if (!live && !nodes) {
    const description = "creates a Pod on each node that it selects";
    return { ...NO_EFFECT, description, unpredicted: `how many that is, ${NODES_UNREAD}` };
  }
  const pods = activePods(next, forest);
  const occupied = new Set(pods.map(nodeOf));
  const { starts, keeps } = nodes ? nodesFor(next, nodes) : { starts: occupied, keeps: occupied };
  const onDelete = specOf(next, "updateStrategy", "type") === "OnDelete";
  const limit = (name: string, otherwise: Json): number =>
    portion(specOf(next, "updateStrategy", "rollingUpdate", name) ?? otherwise, starts.size, Math.ceil);
  const surge = limit("maxSurge", 0);

  const isOutdated = outdatedIn(situation);
  const goes = (pod: KubeObject): boolean => !keeps.has(nodeOf(pod)) || (!onDelete && isOutdated(pod));
  const served = new Set(pods.filter((pod) => !goes(pod)).map(nodeOf));
  const created = newPods(next, [...starts].filter((node) => !served.has(node)).length);
  const deleted = pods.filter(goes);
  const blind = !nodes && !equalJson(placementOf(live), placementOf(next));
  return {
    created,
    deleted,
    replaced: live && deleted.filter((pod) => starts.has(nodeOf(pod))).length,
    pace: surge || limit("maxUnavailable", 1),
    ...(blind && { unpredicted: `the Pods that come or go because it selects other nodes, ${NODES_UNREAD}` }),
    ...(onDelete &&
      newTemplate &&
      pods.length > 0 &&
      created.length + deleted.length === 0 && { description: "replaces no Pods until they are deleted" }),
  };
}
