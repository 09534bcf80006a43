import type { KubeObject } from "@fairlead/kube";
import { equalJson, groupKind, memo, RESTART_ANNOTATION } from "@fairlead/model";
import { configurationUsedBy } from "../health/pods.ts";
import type { Outcome } from "../plan/outcome.ts";
import type { Survey } from "../plan/survey.ts";
import { changesTemplate } from "./changes.ts";
import { specOf } from "./effect.ts";

/** A Job's next Pod reads the new content anyway. */
const LONG_RUNNING = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"];
const MAX_NAMED = 3;

function changesContent({ item, change }: Outcome): boolean {
  if (!change?.before || !["ConfigMap", "Secret"].includes(groupKind(item.object))) return false;
  return ["data", "binaryData"].some((field) => !equalJson(change.before?.[field], change.after?.[field]));
}

function keepsItsPods({ item: { object }, change }: Outcome): boolean {
  if (!LONG_RUNNING.includes(groupKind(object)) || specOf(object, "replicas") === 0) return false;
  if (!change) return true;
  const waits = specOf(object, "paused") === true || specOf(object, "updateStrategy", "type") === "OnDelete";
  return change.action === "update" && (waits || !changesTemplate(change));
}

/** Warns of each changed ConfigMap or Secret that running Pods of the spec use, and go on running with. */
export function warnOfUnreadChanges(outcomes: Outcome[], survey: Survey): void {
  const changed = outcomes.filter(changesContent);
  if (changed.length === 0) return;
  const users = new Map<string, KubeObject[]>();
  for (const { item } of outcomes.filter(keepsItsPods)) {
    for (const kind of ["ConfigMap", "Secret"] as const) {
      for (const name of configurationUsedBy(item.object, kind))
        memo(users, `v1:${kind}:${item.object.metadata.namespace}:${name}`, () => []).push(item.object);
    }
  }
  for (const { item } of changed) {
    const names = users.get(item.id)?.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
    if (!names) continue;
    const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
    survey.warn(
      "restarts-nothing",
      `The change to ${item.id} restarts nothing in ${names.slice(0, MAX_NAMED).join(", ")}${more}: running Pods keep ` +
        `what they read at their start. To replace them, annotate the workload with \`${RESTART_ANNOTATION}: "true"\`.`,
      item.resource,
    );
  }
}
