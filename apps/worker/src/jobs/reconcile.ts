import type { Outcome } from "@fairlead/github";
import { formatTarget, hasFailed, problemsOf, type TargetRef } from "@fairlead/model";
import { plural } from "@fairlead/report";
import type { Deployment } from "../config/load.ts";
import type { DeploymentRow } from "../database/fleet.ts";
import { CheckRun } from "../github/check-run.ts";
import type { Copy } from "../sources/index.ts";
import { type Condition, condition, isApproved, messageOf, type Reason, type TargetRow } from "../status.ts";
import type { JobContext } from "../worker.ts";
import { discoverTargets } from "./discovery.ts";
import { asRun, carryOut, isSuspended } from "./flow.ts";
import { inspect } from "./run-deployment.ts";
import { afterValidation } from "./target-state.ts";

/** Which of its targets' reasons a deployment gives. */
const WORST_FIRST: Reason[] = [
  "DeployFailed",
  "PruneFailed",
  "PrepareFailed",
  "ValidateFailed",
  "AwaitingApproval",
  "OnHold",
  "DependencyNotReady",
];

function summary(rows: TargetRow[], field: "ready" | "healthy", before: Condition | undefined): Condition {
  const reason = WORST_FIRST.find((each) => rows.some(({ state }) => state[field]?.reason === each));
  if (!reason) return condition("ReconciliationSucceeded", `${plural(rows.length, "target")} ${field}.`, before);
  const lines = rows.flatMap((row) =>
    row.state[field]?.reason === reason ? `${formatTarget(row)}: ${row.state[field].message}` : [],
  );
  return condition(reason, lines.join("\n"), before);
}

async function presentTargets({ fleet }: JobContext, { name }: Deployment, brief: boolean): Promise<TargetRow[]> {
  return (await fleet.targets(name, { brief })).filter(({ state }) => !state.vanished);
}

/** When the clock alone calls for the next deploy. */
function nextDeploy(
  { retryInterval, deployInterval, updateImages, interval }: Deployment,
  { state }: DeploymentRow,
): number {
  const waits = [state.deployed?.failed && retryInterval, deployInterval, updateImages && interval];
  return (state.deployed?.at ?? 0) + Math.min(...waits.map((wait) => wait || Number.POSITIVE_INFINITY));
}

function isDeployDue(deployment: Deployment, row: DeploymentRow, revision: string): boolean {
  const { deployed, requestedAt, lastHandledReconcileAt } = row.state;
  const changed = deployed?.revision !== revision || deployed.generation !== row.generation;
  return changed || requestedAt !== lastHandledReconcileAt || nextDeploy(deployment, row) <= Date.now();
}

/** One of the same source must be ready at this revision, not at the last. */
async function unreadyDependency(
  context: JobContext,
  deployment: Deployment,
  revision: string,
): Promise<string | undefined> {
  for (const other of context.config.deployments.filter(({ name }) => deployment.dependsOn.includes(name))) {
    const { state, generation } = await context.fleet.deployment(other.name);
    const sameSource = JSON.stringify(other.sourceRef) === JSON.stringify(deployment.sourceRef);
    const lags = state.deployed?.generation !== generation || (sameSource && state.deployed.revision !== revision);
    if (lags) await context.queue.add({ type: "reconcile", deployment: other.name });
    if (lags || state.ready?.status !== "True") return other.name;
  }
  return undefined;
}

/** A commit gets a check run only to carry the button that approves it. */
async function offerApproval(
  context: JobContext,
  { sourceRef, name }: Deployment,
  commit: string,
  outcome: Outcome,
  waits: boolean,
): Promise<void> {
  if (sourceRef.kind !== "GitRepository") return;
  const repository = await context.github.repository(sourceRef.name, context.signal);
  const subject = { repository, repositoryName: sourceRef.name, commit, externalId: `deployment:${name}` };
  const check = new CheckRun(context, { ...subject, name: `Fairlead: ${name}` });
  if (waits || (await check.exists()))
    await check.complete(outcome.result, outcome.warnings, waits ? "approve" : undefined);
}

async function deploy(
  context: JobContext,
  deployment: Deployment,
  { state, generation }: DeploymentRow,
  copy: Copy,
): Promise<void> {
  const { fleet, queue, config } = context;
  const { name, sourceRef } = deployment;
  const { revision, message } = copy;
  const short = revision.slice(0, 7);
  const progressing = condition("Progressing", `Deploying ${short}.`, state.ready);
  await fleet.update(name, { ready: progressing, deployed: null, lastAttemptedRevision: revision });
  await discoverTargets(context, deployment, copy);
  const admits = async (target: TargetRef, items: string[]): Promise<boolean> =>
    isApproved((await fleet.target(name, target))?.state ?? {}, items);
  // Undoing drift is no news for the pull request that was merged last.
  const comment = state.deployed?.revision !== revision || state.ready?.status !== "True";
  const branch = sourceRef.kind === "GitRepository" ? sourceRef.branch : "";
  const outcome = await asRun(context, `Deploy ${name} at ${short}`, () =>
    carryOut(
      context,
      { deployments: [deployment], copy, identity: name, admits, comment, reconciles: true },
      { type: "push", commit: revision, branch, message },
    ),
  );
  const { result } = outcome;
  const rows = await presentTargets(context, deployment, true);
  const ready =
    result.errors.length > 0 ? condition("PrepareFailed", messageOf(result.errors)) : summary(rows, "ready", undefined);
  await fleet.update(name, {
    ready,
    deployed: { revision, generation, at: Date.now(), failed: hasFailed(result), ready },
    observedGeneration: generation,
    lastHandledReconcileAt: state.requestedAt,
    validatedAt: null,
  });
  const dependents = config.deployments.filter(({ dependsOn }) => dependsOn.includes(name));
  await queue.add(...dependents.map((other) => ({ type: "reconcile", deployment: other.name }) as const));
  await offerApproval(
    context,
    deployment,
    revision,
    outcome,
    rows.some((row) => row.state.awaiting),
  );
}

async function validate(context: JobContext, deployment: Deployment, { root, revision }: Copy): Promise<void> {
  const { fleet, signal } = context;
  const { name } = deployment;
  const request = { directory: root, commit: revision };
  const validated = await inspect(context, deployment, { ...request, command: "validate" });
  const drifted = await inspect(context, deployment, { ...request, command: "drift" });
  signal.throwIfAborted();
  const drifts = new Map(drifted.targets.map((target) => [formatTarget(target), target]));
  const known = new Map(
    (await presentTargets(context, deployment, false)).map((row) => [formatTarget(row), row.state]),
  );
  const patches = validated.targets.map((target) => ({
    ...target,
    state: afterValidation(target, drifts.get(formatTarget(target)), known.get(formatTarget(target)) ?? {}),
  }));
  await fleet.updateTargets(name, patches);
  const before = (await fleet.deployment(name)).state.healthy;
  const judged = (await presentTargets(context, deployment, true)).filter(({ state }) => state.healthy);
  const healthy =
    validated.errors.length > 0
      ? condition("ValidateFailed", messageOf(validated.errors), before)
      : judged.length > 0
        ? summary(judged, "healthy", before)
        : null;
  await fleet.update(name, { healthy, validatedAt: Date.now() });
}

/** Does what is due, and returns the milliseconds until more will be. */
async function attend(context: JobContext, deployment: Deployment): Promise<number> {
  const { fleet, sources, signal, log } = context;
  const { name, sourceRef, interval, retryInterval, validateInterval } = deployment;
  if (await isSuspended(context, deployment)) return interval;
  const row = await fleet.deployment(name);
  const notReady = (reason: Reason, message: string): Promise<void> => {
    log.warn({ reason, message }, "not ready");
    return fleet.update(name, { ready: condition(reason, message, row.state.ready) });
  };
  let revision: string;
  try {
    revision = await sources.update(sourceRef, signal);
  } catch (error) {
    signal.throwIfAborted();
    await notReady("ArtifactFailed", messageOf(problemsOf(error)));
    return retryInterval;
  }
  const due = isDeployDue(deployment, row, revision);
  const blocker = due && (await unreadyDependency(context, deployment, revision));
  if (blocker) await notReady("DependencyNotReady", `${blocker} is not ready.`);
  if (!due && row.state.ready?.reason === "ArtifactFailed")
    await fleet.update(name, { ready: row.state.deployed?.ready });
  const deploys = due && !blocker;
  if (deploys || (row.state.validatedAt ?? 0) + validateInterval <= Date.now()) {
    await sources.lend(sourceRef, revision, async (copy) => {
      if (deploys) await deploy(context, deployment, row, copy);
      await validate(context, deployment, copy);
    });
  }
  const now = await fleet.deployment(name);
  const nextValidation = (now.state.validatedAt ?? 0) + validateInterval - Date.now();
  return Math.min(interval, nextValidation, blocker ? retryInterval : nextDeploy(deployment, now) - Date.now());
}

/** Brings a deployment to its source's newest revision, and checks its health and drift. */
export async function reconcile(context: JobContext, deployment: Deployment): Promise<void> {
  await context.fleet.dueIn(deployment.name, await attend(context, deployment));
}
