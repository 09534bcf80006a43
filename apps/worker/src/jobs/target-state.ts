import { type Result, type TargetResult, writes } from "@fairlead/model";
import { describeOutcome } from "@fairlead/report";
import {
  condition,
  lastResult,
  messageOf,
  type Patch,
  type Reason,
  refOf,
  refsOf,
  type TargetState,
} from "../status.ts";

const MAX_DRIFTED = 50;

function reasonOf(target: TargetResult, waits: boolean): Reason {
  const { status, hold, notApplied = [], revision, reason = "" } = target;
  if (status === "failed") {
    if (revision === undefined && notApplied.length === 0) return "PrepareFailed";
    const refused = notApplied.filter(({ id }) => target.errors.some((error) => error.id === id));
    return refused.length > 0 && refused.every(({ action }) => action === "delete") ? "PruneFailed" : "DeployFailed";
  }
  if (hold) return "OnHold";
  if (waits) return "AwaitingApproval";
  return reason.startsWith("It waits for") ? "DependencyNotReady" : "ReconciliationSucceeded";
}

/** What a command that writes makes of a target's state. */
export function afterWrite(
  { command, commit }: Result,
  target: TargetResult,
  before: TargetState,
  awaiting: TargetState["awaiting"],
): Patch<TargetState> {
  const { status, errors, revision, hold, seenImages } = target;
  const succeeded = status === "succeeded";
  const common = { progress: null, revision, ...((hold || succeeded) && { hold: hold ?? null }) };
  if (command !== "apply" && command !== "rollback" && command !== "destroy") return common;
  const reason = reasonOf(target, awaiting !== undefined);
  const message = messageOf(errors) || target.reason || describeOutcome(target, command);
  const ready = condition(reason, message, before.ready);
  const settled = { ...common, ready, awaiting: awaiting ?? null };
  if (status === "skipped") return settled;
  const [deletedObjects, orphanObjects] = [refsOf(target, "delete"), refsOf(target, "orphan")];
  const pruned = succeeded || reason === "PruneFailed";
  return {
    ...settled,
    ...(succeeded && { approved: null, drift: null, canary: null }),
    ...(revision !== undefined && { commit: command === "apply" && !target.rolledBackTo ? commit : null }),
    ...(pruned && { lastPruneResult: lastResult(target, commit, { deletedObjects, orphanObjects }) }),
    lastDeployResult: lastResult(target, commit, {
      newObjects: refsOf(target, "create"),
      changedObjects: refsOf(target, "update", "replace"),
      hookObjects: refsOf(target, "hook"),
      deletedObjects,
      orphanObjects,
      seenImages,
    }),
  };
}

export function afterValidation(
  validated: TargetResult,
  drifted: TargetResult | undefined,
  before: TargetState,
): Patch<TargetState> {
  const { errors, health = [], revision } = validated;
  if (errors.some(({ code }) => code === "no-release")) return { healthy: null, drift: null };
  const ready = errors.length === 0;
  const results = health.flatMap(({ id, message }) => (message ? { ref: refOf(id), message } : []));
  const objectsHash = before.lastDeployResult?.objectsHash;
  return {
    revision,
    healthy: ready
      ? condition("ReconciliationSucceeded", "Every resource is ready.", before.healthy)
      : condition("ValidateFailed", messageOf(errors), before.healthy),
    // Unknown is not the same as none.
    drift: drifted?.status === "succeeded" ? drifted.changes.filter(writes).slice(0, MAX_DRIFTED) : null,
    lastValidateResult: lastResult({ ...validated, objectsHash }, before.commit, { ready, results }),
  };
}
