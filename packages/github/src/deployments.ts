import type { RunRequest } from "@fairlead/core";
import {
  type Command,
  type Event,
  formatTarget,
  groupBy,
  type Problem,
  problemsOf,
  type Result,
  type TargetRef,
  type TargetResult,
} from "@fairlead/model";
import { describeOutcome, plural } from "@fairlead/report";
import { type Flow, publish, runCommand } from "./job.ts";
import { orAbsent, type Repository } from "./repository.ts";

export type Request = Partial<RunRequest> & { command: Command; commit: string };

/** Each takes two requests, and GitHub lets a token create 80 things a minute. */
const MAX_SEPARATE_DEPLOYMENTS = 30;
const MAX_DESCRIPTION = 140;

/** A rollback deploys the commit of the release that it restores, not the one that is checked out. */
async function restoredCommits(flow: Flow, written: TargetResult[]): Promise<Map<string, string | undefined>> {
  const { targets } = await runCommand(flow, { command: "releases" });
  const revisions = new Map(written.map((target) => [formatTarget(target), target.revision]));
  return new Map(
    targets.map(({ releases = [], ...target }) => {
      const restores = releases.find(({ revision }) => revision === revisions.get(formatTarget(target)))?.restores;
      return [formatTarget(target), releases.find(({ revision }) => revision === restores)?.commit];
    }),
  );
}

/** GitHub retires earlier deployments by itself, but never transient ones. Each of a preview's retires the one before. */
async function retirePrevious(
  repository: Repository,
  environment: string,
  own: number,
  targets: TargetRef[],
): Promise<void> {
  const doing = `retire the previous deployment to ${environment}`;
  const newest = await repository.call(doing, (api, common) =>
    api("GET /repos/{owner}/{repo}/deployments", { ...common, environment, per_page: 100 }),
  );
  const names = targets.map(formatTarget);
  const previous = newest.find(({ id, payload }) => {
    const deployed = (payload as { targets?: TargetRef[] } | null)?.targets;
    return id < own && Array.isArray(deployed) && deployed.some((target) => names.includes(formatTarget(target)));
  });
  if (!previous) return;
  await repository.call(doing, (api, common) =>
    api("POST /repos/{owner}/{repo}/deployments/{deployment_id}/statuses", {
      ...common,
      deployment_id: Number(previous.id),
      state: "inactive",
    }),
  );
}

async function createDeployment(
  { repository, job }: Flow,
  { command, preview = job.request.preview }: Request,
  { environment, ref }: { environment: string; ref: string },
  targets: TargetResult[],
): Promise<void> {
  const failed = targets.filter(({ status }) => status === "failed").length;
  const [only] = targets;
  const outcome =
    only && targets.length === 1
      ? `${formatTarget(only)}: ${describeOutcome(only, command)}`
      : `${plural(targets.length, "target")}, ${failed} failed`;
  const description = `${command} ${outcome}`.slice(0, MAX_DESCRIPTION);
  const payload = { targets: targets.map(({ project, target, revision }) => ({ project, target, revision })) };
  const doing = `record the deployment to ${environment}`;
  const deployment = await repository.call<{ id?: number | bigint; message?: string }>(doing, (api, common) =>
    // By default GitHub would first merge into the ref, and demand that every check is green, this job's too.
    api("POST /repos/{owner}/{repo}/deployments", {
      ...common,
      ref,
      environment,
      description,
      payload,
      ...(preview && { transient_environment: true }),
      auto_merge: false,
      required_contexts: [],
    }),
  );
  const state = failed > 0 ? "failure" : command === "destroy" ? "inactive" : "success";
  await repository.call(doing, (api, common) =>
    api("POST /repos/{owner}/{repo}/deployments/{deployment_id}/statuses", {
      ...common,
      deployment_id: Number(deployment.id),
      state,
      description,
      log_url: job.url,
    }),
  );
  if (preview) await orAbsent(retirePrevious(repository, environment, Number(deployment.id), targets));
}

async function recordDeployments(flow: Flow, request: Request, written: TargetResult[]): Promise<void> {
  const { command, commit } = request;
  const restored = command === "rollback" ? await restoredCommits(flow, written) : undefined;
  const separate = written.length <= MAX_SEPARATE_DEPLOYMENTS;
  const placeOf = (target: TargetResult): { environment: string; ref: string } => ({
    environment: target.environment ?? (separate ? formatTarget(target) : "fairlead"),
    ref: restored?.get(formatTarget(target)) ?? commit,
  });
  const groups = groupBy(written, (target) => (separate ? formatTarget(target) : JSON.stringify(placeOf(target))));
  for (const targets of groups.values())
    await createDeployment(flow, request, placeOf(targets[0] as TargetResult), targets);
}

/** Runs a command, publishes its result, and records a GitHub Deployment for each target that was written to. */
export async function runAndRecord(
  flow: Flow,
  request: Request,
): Promise<{ result: Result; wrote: boolean; warnings: Problem[] }> {
  const started = new Set<string>();
  const onEvent = (event: Event): void => {
    if (event.type === "phase" && (event.phase === "applying" || event.phase === "destroying"))
      started.add(formatTarget(event));
    request.onEvent?.(event);
    flow.job.request.onEvent?.(event);
  };
  const result = await runCommand(flow, { ...request, onEvent });
  await publish(flow.host, result);
  const written = result.targets.filter((target) => started.has(formatTarget(target)));
  if (written.length === 0) return { result, wrote: false, warnings: [] };
  const warnings = await recordDeployments(flow, request, written).then(() => [], problemsOf);
  return { result, wrote: true, warnings };
}
