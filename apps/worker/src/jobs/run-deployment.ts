import { existsSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import { type RunRequest, run } from "@fairlead/core";
import { runGuardingArgs } from "@fairlead/github";
import {
  digest,
  fail,
  formatTarget,
  problemsOf,
  type Result,
  type TargetResult,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { kubeconfigOf } from "../config/kubeconfig.ts";
import { type Deployment, escapePattern } from "../config/load.ts";
import { runOptions } from "../config/schema.ts";
import type { TargetPatch } from "../database/fleet.ts";
import type { Entry } from "../database/history.ts";
import { bucketId } from "../sources/bucket.ts";
import type { JobContext } from "../worker.ts";
import { type Admits, ApprovalGate } from "./approval.ts";
import { Progress } from "./progress.ts";
import { afterWrite } from "./target-state.ts";

/** A killed worker's locks have run out by the time that its job is taken up. */
const LOCK_TTL_MS = 30_000;

/** With `directory` at the source's root. */
export interface Request extends RunRequest {
  admits?: Admits;
  /** It deploys the source's newest revision, so a target that it skips is waiting. Other runs leave those as they are. */
  reconciles?: boolean;
}

function folderOf(root: string, { path }: Deployment): string {
  const folder = join(root, path);
  if (existsSync(folder) && !`${realpathSync(folder)}${sep}`.startsWith(root + sep)) {
    fail("outside-checkout", `${path} is a link that leads outside the source. Make it a folder.`);
  }
  return folder;
}

function optionsOf(deployment: Deployment, { command, untrusted }: RunRequest): Partial<RunRequest> {
  const all = runOptions.strip().parse(deployment);
  if (untrusted) return { ...all, updateImages: false };
  if (command === "apply" || command === "plan") return all;
  // The other commands work from whole, stored releases.
  const { includeTags, excludeTags, includeDeploymentDirs, excludeDeploymentDirs, images, ...rest } = all;
  return { ...rest, deployMode: undefined, updateImages: undefined };
}

/** Everything that decides what a run can reach comes last, and from the operator's file. */
async function requestFor(context: JobContext, deployment: Deployment, request: RunRequest): Promise<RunRequest> {
  const { environment, github, signal } = context;
  const { sourceRef, target, targetPattern, timeout, allow } = deployment;
  const offline = request.untrusted || request.offline;
  return {
    ...request,
    ...optionsOf(deployment, request),
    directory: folderOf(request.directory, deployment),
    target: request.preview ? undefined : (targetPattern ?? escapePattern(target ?? "")),
    repository: sourceRef.kind === "Bucket" ? bucketId(sourceRef) : (await github.grant(sourceRef.name)).identity,
    kubeconfig: offline ? undefined : await kubeconfigOf(deployment, context.config, environment.variables),
    allow,
    objectsKey: request.command === "apply" ? environment.webhookSecret : undefined,
    timeoutMs: timeout,
    lockTtlMs: LOCK_TTL_MS,
    signal,
  };
}

/** Runs a command on a deployment's targets, and records nothing. */
export async function inspect(context: JobContext, deployment: Deployment, request: RunRequest): Promise<Result> {
  try {
    return await runGuardingArgs(await requestFor(context, deployment, request), run);
  } catch (error) {
    return { command: request.command, commit: request.commit, errors: problemsOf(error), targets: [] };
  }
}

function isNoteworthy({ changes, notApplied, errors, warnings }: TargetResult): boolean {
  return changes.length + errors.length + warnings.length > 0 || notApplied !== undefined;
}

/** Runs a command behind the approval gate, and records its progress, results and what it makes of each target. */
export async function runDeployment(context: JobContext, deployment: Deployment, request: Request): Promise<Result> {
  const { fleet, history, id } = context;
  const { name } = deployment;
  const { admits = () => false, command, commit } = request;
  const changesState = WRITING_COMMANDS.includes(command) && !request.preview;
  const gate = new ApprovalGate(admits, [commit, deployment.digest], deployment.sourceRef.kind === "Bucket");
  const progress = new Progress(context, name, { live: changesState });
  const passedOver = new Set<string>();
  const ran = await inspect(context, deployment, {
    ...request,
    review: gate.after(request.review),
    skip(target) {
      // The flows leave a target with an `environment` to a workflow job that names it. Here the gate has that job.
      const reason = request.skip?.({ ...target, environment: undefined });
      if (reason) passedOver.add(formatTarget(target));
      return reason;
    },
    onEvent(event) {
      progress.note(event);
      request.onEvent?.(event);
    },
  });
  await progress.stop();
  const result = gate.excuse(ran);
  const targets = result.targets.filter((target) => !passedOver.has(formatTarget(target)));

  const time = new Date().toISOString();
  const entries = targets.map((target): Entry => {
    const { lines: log, release } = progress.of(target);
    return { run: id, deployment: name, command, commit, release, time, result: target, log };
  });
  await history.add(entries.filter((entry) => entry.release !== undefined || isNoteworthy(entry.result)));
  if (!changesState) return result;

  const known = new Map((await fleet.targets(name, { brief: true })).map((row) => [formatTarget(row), row.state]));
  const patches = targets.flatMap((target): TargetPatch | TargetPatch[] => {
    const before = known.get(formatTarget(target));
    if (!before || (before.vanished && command === "apply")) return [];
    if (target.status === "skipped" && !request.reconciles) return [{ ...target, state: { progress: null } }];
    const items = gate.waiting.get(formatTarget(target));
    const awaiting = items && { key: digest(items.toSorted().join()), items, run: id, commit };
    return { ...target, state: afterWrite(result, target, before, awaiting) };
  });
  await fleet.updateTargets(name, patches);
  return result;
}
