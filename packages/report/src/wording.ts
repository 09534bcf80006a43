import {
  type Action,
  type CanaryStatus,
  type Change,
  type Command,
  type Hold,
  type Release,
  type TargetResult,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { resourcesOf } from "./graph.ts";

export const ACTIONS: Record<Action, { sign: string; planned: string; done: string }> = {
  create: { sign: "+", planned: "to create", done: "created" },
  update: { sign: "~", planned: "to update", done: "updated" },
  replace: { sign: "±", planned: "to replace", done: "replaced" },
  delete: { sign: "-", planned: "to delete", done: "deleted" },
  orphan: { sign: "?", planned: "to orphan", done: "orphaned" },
  hook: { sign: ">", planned: "to run", done: "run" },
};

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** As `2 to create, 1 to delete`, or `2 created, 1 deleted` after a command that writes. Empty for no changes. */
export function tally(changes: Change[], command: Command): string {
  const tense = WRITING_COMMANDS.includes(command) ? "done" : "planned";
  const edits = changes.filter(({ succeeds }) => succeeds).length;
  const counts = Object.entries(ACTIONS)
    .flatMap(([action, words]) => {
      const count = changes.filter((change) => change.action === action).length;
      if (count === 0) return [];
      return `${action === "hook" ? plural(count, "hook") : count} ${words[tense]}`;
    })
    .join(", ");
  return edits > 0 ? `${counts} (${plural(edits, "hashed name")} edited)` : counts;
}

/** What a change undoes that was done in the cluster and not in git. */
export function describeDrift({ drift, fields, action }: Change): string | undefined {
  const drifted = fields.flatMap(({ path, drift }) =>
    drift ? [drift.manager ? `${path} (set by ${drift.manager})` : path] : [],
  );
  if (drifted.length > 0) return `undoes a change made in the cluster to ${drifted.join(", ")}`;
  if (!drift) return undefined;
  return action === "create"
    ? "restores an object that was deleted in the cluster"
    : "undoes a change made in the cluster";
}

/** What a reader must know of a change beside its diff. */
export function labelsOf(change: Change): { label: string; text: string }[] {
  const labels = {
    context: change.context,
    blocked: change.blocked,
    reason: change.reason,
    drift: describeDrift(change),
    adopted: change.adoptedFrom && `from ${change.adoptedFrom}`,
    unchecked: change.unchecked,
  };
  return Object.entries(labels).flatMap(([label, text]) => (text ? [{ label, text }] : []));
}

export function describeHold({ restores, since }: Hold): string {
  return `It was rolled back to revision ${restores} on ${since.slice(0, 10)}, so applies are skipped until \`resume\`.`;
}

export function describeCanary({ id, paused, previous, next }: CanaryStatus): string {
  const pods = `${next.numAvailable} of ${plural(next.numDesired, "Pod")} ready`;
  const rest = next.trafficPercentage < 100 ? `; ${previous.build} has ${previous.trafficPercentage}%` : "";
  const state = paused ? "paused" : next.state;
  return `${id}: ${next.build} is ${state}, with ${next.trafficPercentage}% of the traffic and ${pods}${rest}`;
}

export function describeUnfinished(revision: number): string {
  return `Revision ${revision} is unfinished. The next apply finishes it.`;
}

function describeSuccess(
  { changes, revision, health, releases, resources, traces, graph, unfinished }: TargetResult,
  command: Command,
): string {
  const counts = tally(changes, command);
  const current = revision === undefined ? "" : `revision ${revision}, `;
  switch (command) {
    case "render":
      return plural(resources?.length ?? 0, "resource");
    case "graph":
      return plural(resourcesOf(graph).length, "resource");
    case "releases":
      return plural(releases?.length ?? 0, "release");
    case "validate":
      return `${plural(health?.filter(({ state }) => state === "ready").length ?? 0, "resource")} ready`;
    case "trace":
      return `${current}${plural(traces?.length ?? 0, "trace")}`;
    case "drift":
      return counts || "no drift";
    case "resume":
      return "not on hold";
    case "migrate":
      return `${plural(releases?.length ?? 0, "release")} moved`;
    case "pause":
      return "canary paused";
    case "promote":
      return "canary promoted";
    case "abort":
      return "canary aborted";
    case "unlock":
      return "not locked";
    default:
      return `${WRITING_COMMANDS.includes(command) ? current : ""}${counts || (unfinished ? "a release to finish" : "no changes")}`;
  }
}

/** A few words, none of them the user's. A target that failed or was skipped never reads as unchanged. */
export function describeOutcome(target: TargetResult, command: Command): string {
  if (target.unaffected) return "unaffected";
  if (target.status === "succeeded") return describeSuccess(target, command);
  return [
    target.status === "failed" && target.revision ? `revision ${target.revision} failed` : target.status,
    tally(target.changes, command),
    target.notApplied?.length && `${target.notApplied.length} not applied`,
    target.rolledBackTo && `rolled back to revision ${target.rolledBackTo}`,
  ]
    .filter(Boolean)
    .join(", ");
}

export const RELEASE_COLUMNS = ["Revision", "Operation", "Phase", "Commit", "Started"];

export function releaseRow({
  revision,
  operation,
  restores,
  phase,
  interrupted,
  commit,
  createTime,
}: Release): string[] {
  return [
    String(revision),
    restores === undefined ? operation : `${operation} to ${restores}`,
    interrupted ? `${phase} (interrupted)` : phase,
    commit?.slice(0, 7) ?? "",
    createTime,
  ];
}
