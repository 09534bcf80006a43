import type { KubeObject } from "@fairlead/kube";
import { CLAIM, claimStems } from "../trace/tree.ts";
import { childOf, type Effect, outdatedIn, portion, replicasOf, type Situation, specOf } from "./effect.ts";

function ordinalOf({ metadata }: KubeObject): number {
  return Number(metadata.name.slice(metadata.name.lastIndexOf("-") + 1));
}

export function predictStatefulSet(situation: Situation): Effect {
  const { next, newTemplate, forest } = situation;
  const replicas = replicasOf(situation);
  const start = Number(specOf(next, "ordinals", "start") ?? 0);
  const ordinals = Array.from({ length: replicas }, (_, index) => start + index);
  const pods = new Map(forest.childrenOf(next, "Pod").map((pod) => [ordinalOf(pod), pod]));
  const surplus = [...pods.values()].filter((pod) => ordinalOf(pod) < start || ordinalOf(pod) >= start + replicas);

  const onDelete = specOf(next, "updateStrategy", "type") === "OnDelete";
  const partition = Number(specOf(next, "updateStrategy", "rollingUpdate", "partition") ?? 0);
  const rolled = (onDelete ? [] : ordinals.slice(partition)).flatMap((ordinal) => pods.get(ordinal) ?? []);
  const replaced = new Set(rolled.filter(outdatedIn(situation)).reverse());
  const made = ordinals.filter((ordinal) => !pods.has(ordinal) || replaced.has(pods.get(ordinal) as KubeObject));

  const claims = forest.childrenOf(next, CLAIM);
  const claimed = new Set(claims.map(({ metadata }) => metadata.name));
  const newClaims = made
    .flatMap((ordinal) => claimStems(next).map((stem) => stem + ordinal))
    .filter((name) => !claimed.has(name));
  const claimsGo = specOf(next, "persistentVolumeClaimRetentionPolicy", "whenScaled") === "Delete";
  const vacated = new Set(claimsGo ? surplus.map(ordinalOf) : []);

  const heldBack = newTemplate && pods.size > 0 && made.length + surplus.length === 0;
  return {
    created: [
      ...newClaims.map((name) => childOf(next, "v1", CLAIM, name)),
      ...made.map((ordinal) => childOf(next, "v1", "Pod", `${next.metadata.name}-${ordinal}`)),
    ],
    deleted: [...surplus, ...replaced, ...claims.filter((claim) => vacated.has(ordinalOf(claim)))],
    pace: Math.max(
      1,
      portion(specOf(next, "updateStrategy", "rollingUpdate", "maxUnavailable") ?? 1, replicas, Math.floor),
    ),
    ...(heldBack && { description: onDelete ? "replaces no Pods until they are deleted" : "replaces no Pods" }),
  };
}
