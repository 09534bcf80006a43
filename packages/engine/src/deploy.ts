import {
  equalJson,
  type HelmReleaseResult,
  type Hold,
  type Json,
  type Ledger,
  type Lock,
  type Neighbours,
  type Problem,
  problem,
  problemsOf,
  withGrace,
} from "@fairlead/model";
import { chosenRelease, destroyGoal, type Goal, isRestorable, renderedGoal, restoreGoal } from "./goal.ts";
import { History, isOpen } from "./history.ts";
import type { Job, Settings } from "./job.ts";
import { emitterFor, withLock } from "./locking.ts";
import { makePlan, type Plan } from "./plan.ts";
import { type Finding, present } from "./present.ts";
import { type ReleaseOutcome, runRelease } from "./release.ts";

export type Operation = Goal["operation"];

export interface Deployment {
  job: Job;
  operation: Operation;
  /** Apply the stored spec of the unfinished release, in place of a rendering. */
  finishes?: true;
  neighbours: Neighbours;
  settings: Settings;
}

export interface Skip extends Finding {
  status: "skipped";
}

function onHold({ restores }: Hold): Skip {
  const reason = `It is on hold since it was rolled back to revision ${restores}. Run \`fairlead resume\` to lift that.`;
  return { status: "skipped", reason };
}

async function goalOf({ job, operation, finishes, settings }: Deployment, history: History): Promise<Goal | Skip> {
  if (operation === "destroy") return destroyGoal(settings);
  const { hold, commit } = history.ledger;
  const finishesRollback = hold !== undefined && history.unfinished?.operation === "rollback";
  if (operation === "rollback" || finishesRollback) {
    const revision = operation === "rollback" ? settings.revision : hold?.restores;
    return { ...(await restoreGoal(history, chosenRelease(history, revision))), holds: true };
  }
  const revision = history.latest?.revision;
  if (hold) return { ...onHold(hold), hold, revision };
  if (finishes) {
    const { unfinished } = history;
    if (unfinished?.operation !== "apply") return { status: "skipped", revision, ahead: true };
    return { ...(await restoreGoal(history, unfinished)), operation: "apply", restores: undefined };
  }
  const reason = commit && (await settings.superseded?.(job.target, commit));
  return reason ? { status: "skipped", reason, revision, ahead: true } : renderedGoal(job, history, settings);
}

function blockedProblems({ changes }: Plan): Problem[] {
  return changes.flatMap(({ id, action, blocked, reason }) => {
    const need = action === "replace" ? "replacement" : "approval";
    return blocked ? problem("blocked", `${id} needs ${need} (${reason}). ${blocked}`, { id }) : [];
  });
}

/** What the operation would do from this history. Writes nothing. */
export async function prepare(deployment: Deployment, history: History): Promise<Plan | Skip> {
  const { job, neighbours, settings } = deployment;
  const goal = await goalOf(deployment, history);
  if ("status" in goal) return goal;
  emitterFor(job, settings)({ type: "phase", phase: "previewing" });
  const purpose = job.target.options.dryRun ? "plan" : "apply";
  const plan = await makePlan({ binding: job, history, goal, purpose, neighbours }, settings);
  return { ...plan, errors: [...plan.errors, ...blockedProblems(plan)] };
}

function withHelmReleases(helmReleases: HelmReleaseResult[] | undefined): Finding {
  return helmReleases?.length ? { helmReleases } : {};
}

export function findingOf({ changes, errors, warnings, history, runtime }: Plan): Finding {
  return {
    ...withHelmReleases(runtime.helmReleases),
    changes,
    errors,
    warnings,
    hold: history.ledger.hold,
    unfinished: history.unfinished?.revision,
  };
}

function sameLedger(one: Ledger, other: Ledger): boolean {
  return equalJson(one as unknown as Json, other as unknown as Json);
}

/** The ledger after a plan that is no release. Undefined if it would be as it is. */
function refreshed({ intent, goal, history }: Plan): Ledger | undefined {
  if (goal.operation !== "apply" || !history.latest) return undefined;
  const ledger = { ...intent, commit: goal.commit ?? intent.commit };
  return sameLedger(ledger, history.ledger) ? undefined : ledger;
}

/** The result, where it can be given without writing anything. */
function resultWithoutWrites(plan: Plan | Skip, { job }: Deployment): Finding | undefined {
  if ("status" in plan) return plan;
  const { changes, errors, warnings, history } = plan;
  if (errors.length > 0) return { notApplied: changes, errors, warnings };
  if (job.target.options.dryRun)
    return { ...findingOf(plan), status: "skipped", reason: "dryRun is set, so this is only a plan." };
  return plan.isRelease || refreshed(plan)
    ? undefined
    : { ...withHelmReleases(plan.runtime.helmReleases), changes, warnings, revision: history.latest?.revision };
}

async function refresh(plan: Plan, lock: Lock): Promise<Finding> {
  const { changes, warnings, goal, history, intent } = plan;
  const revision = history.latest?.revision as number;
  // The new spec leads to the same objects, and it is what drift checks and delete hooks should now go by.
  if (intent.specDigest !== history.ledger.specDigest) await lock.writeSpec(revision, goal.spec);
  await plan.runtime.refresh?.(lock);
  await lock.writeLedger(refreshed(plan) as Ledger);
  return { ...withHelmReleases(plan.runtime.helmReleases), changes, warnings, revision };
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function selectorOf({ target }: Pick<Job, "target">): string {
  return `-C ${shellWord(target.path || ".")} --target ${shellWord(target.target)}`;
}

/** Restores the last good release if the target asks for that, or else says how. */
async function recover(deployment: Deployment, { ledger }: ReleaseOutcome, lock: Lock): Promise<Finding> {
  const { job, neighbours, settings } = deployment;
  const good = ledger.releases.findLast(({ phase }) => phase === "succeeded");
  if (!good || !isRestorable(good)) return {};
  if (job.target.options.onFailure !== "rollback") {
    const command = `fairlead rollback ${selectorOf(job)} --revision ${good.revision}`;
    return { warnings: [problem("rollback-command", `To restore the last good release, run: ${command}`)] };
  }
  const history = new History(job.backendOf(job.target), ledger);
  const attempt = async (): Promise<Problem[]> => {
    const goal = { ...(await restoreGoal(history, good)), sweeping: true };
    const plan = await makePlan({ binding: job, history, goal, purpose: "apply", neighbours }, settings);
    const refusals = [...plan.errors, ...blockedProblems(plan)];
    return refusals.length > 0 ? refusals : (await runRelease(job, plan, lock, settings)).errors;
  };
  const errors = (await attempt().catch(problemsOf)).map((cause) => ({
    ...cause,
    message: `The rollback failed too. ${cause.message}`,
  }));
  return errors.length > 0 ? { errors } : { rolledBackTo: good.revision };
}

async function release(deployment: Deployment, plan: Plan, lock: Lock): Promise<Finding> {
  const { job, settings } = deployment;
  const review = await settings.review?.(present(job.target, findingOf(plan), settings.masker));
  const warnings = [...plan.warnings, ...(review?.warnings ?? [])];
  if (review?.errors?.length) return { notApplied: plan.changes, errors: review.errors, warnings };
  emitterFor(job, settings)({ type: "planned", changes: plan.changes.length });

  const outcome = await runRelease(job, plan, lock, settings);
  if (
    job.target.preview &&
    plan.goal.operation === "destroy" &&
    outcome.errors.length === 0 &&
    outcome.ledger.resources.length === 0
  ) {
    await lock.erase();
  }
  const recovers = outcome.errors.length > 0 && !outcome.interrupted && plan.goal.operation === "apply";
  const recovery = recovers ? await recover(deployment, outcome, lock) : {};
  // An apply that only finished a rollback has not applied its commit, and those that wait for it must know.
  const held = deployment.operation === "apply" && outcome.errors.length === 0 && outcome.ledger.hold;
  return {
    ...(held && onHold(held)),
    ...recovery,
    // The release stands, whether or not they can be read.
    ...withHelmReleases(outcome.interrupted ? [] : await plan.runtime.rereadHelmReleases?.().catch(() => [])),
    revision: outcome.revision,
    traces: outcome.traces,
    hold: outcome.ledger.hold,
    changes: plan.changes.filter((change) => outcome.done.has(change)),
    notApplied: plan.changes.filter((change) => !outcome.done.has(change)),
    errors: [...outcome.errors, ...(recovery.errors ?? [])],
    warnings: [...warnings, ...outcome.warnings, ...(recovery.warnings ?? [])],
  };
}

/** Undefined where another run is, or was, at work: a plan made beside it could be refused for what it half did. */
async function planUnlocked(deployment: Deployment, seen: History): Promise<Plan | Skip | undefined> {
  const { target, backendOf } = deployment.job;
  if (target.options.dryRun) return prepare(deployment, seen);
  if (seen.latest && isOpen(seen.latest)) return undefined;
  const plan = await prepare(deployment, seen);
  const now = plan.errors?.length ? await backendOf(target).readLedger() : undefined;
  return now && !sameLedger(now, seen.ledger) ? undefined : plan;
}

/**
 * Plans before it locks, so that a refused or empty plan writes nothing at all. The plan is made again under the
 * lock if another run came in between.
 */
export async function deploy(deployment: Deployment): Promise<Finding> {
  const { job, settings } = deployment;
  // Some reads are shared between targets and know no signal.
  const unlessCancelled = <T>(read: Promise<T>): Promise<T> => withGrace(settings.signal, 0, () => read);
  const seen = await unlessCancelled(job.history);
  const first = await unlessCancelled(planUnlocked(deployment, seen));
  return (
    (first && resultWithoutWrites(first, deployment)) ??
    withLock(job, seen, settings, async ({ lock, history, waited }) => {
      const stands = first && !waited && sameLedger(history.ledger, seen.ledger);
      const plan = stands ? first : await unlessCancelled(prepare(deployment, history));
      const result = resultWithoutWrites(plan, deployment);
      if (result || "status" in plan) return result as Finding;
      return plan.isRelease ? release(deployment, plan, lock) : refresh(plan, lock);
    })
  );
}
