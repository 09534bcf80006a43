import type { RunRequest } from "@fairlead/core";
import {
  type Command,
  type Problem,
  problem,
  problemsOf,
  type Result,
  type Target,
  type TargetRef,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { formatMarkdown } from "@fairlead/report";
import { runGuardingArgs } from "./fork-args.ts";
import type { GitCheckout } from "./git-checkout.ts";
import type { Repository } from "./repository.ts";

/** What a front end does for the flows. */
export interface Host {
  run(request: RunRequest): Promise<Result>;
  /** Called before anything is written to GitHub, so that GitHub's failure cannot hide a result. The last call counts. */
  publish(result: Result, summary: string, warnings: Problem[]): Promise<void>;
  /** The clone that holds the request's `directory`. The flows may move its work tree, so it serves one at a time. */
  checkout: GitCheckout;
}

export interface Job {
  /** Default: `apply` for a push to the default branch, otherwise `plan`. */
  command?: Command;
  /** The GitHub environment that admitted this job. */
  environment?: string;
  /** Whatever tells this job from others that comment on the same pull request, and stays the same between runs. */
  identity: string[];
  /** The page that shows this run's log and summary. */
  url: string;
  /** False: write no comment and no issue. */
  comment?: boolean;
  /** False: plan every target of a pull request, and not only those that it affects. */
  affectedOnly?: boolean;
  /** The job keeps pull requests' previews, and does nothing else. */
  preview?: boolean;
  /** Other jobs' results, to report as one in place of running a command. */
  results?: Result[];
  /** Leaves the other targets out of the run and out of its result. */
  only?(target: TargetRef): boolean;
  request: Omit<RunRequest, "command" | "allowDelete"> & { allowDelete?: boolean };
}

export interface Flow {
  repository: Repository;
  host: Host;
  job: Job;
}

export interface Outcome {
  result: Result;
  /** Of the flow itself, such as a comment that could not be written. An error fails the job. */
  errors: Problem[];
  warnings: Problem[];
}

const MAX_SUMMARY_BYTES = 1_000_000;

function gate(environment: string | undefined, command: Command, target: Target): string | undefined {
  // GitHub ignores the case of an environment's name.
  if (target.environment?.toLowerCase() === environment?.toLowerCase()) return undefined;
  if (environment) return `This job is for the environment ${environment} only.`;
  if (!WRITING_COMMANDS.includes(command)) return undefined;
  return `Only a job with the input \`environment: ${target.environment}\` may write to it.`;
}

/** Runs a command on the targets that the job's environment admits. */
export async function runCommand(
  { host, job }: Flow,
  request: Partial<RunRequest> & { command: Command },
): Promise<Result> {
  const { only } = job;
  const reasons: (string | undefined)[] = [];
  const skip = (target: Target): string | undefined => {
    reasons.push(gate(job.environment, request.command, target));
    return only && !only(target) ? "It was not asked for." : reasons.at(-1);
  };
  const result = await runGuardingArgs({ ...job.request, ...request, skip }, (guarded) => host.run(guarded));
  const targets = only ? result.targets.filter(only) : result.targets;
  const errors = [...result.errors];
  if (job.environment && reasons.length > 0 && !reasons.includes(undefined)) {
    const message = `No selected target has \`environment: ${job.environment}\`. Correct the input or fairlead.yaml.`;
    errors.push(problem("unknown-environment", message));
  }
  if (targets.length === 0 && result.targets.length > 0) {
    errors.push(problem("no-target", "No target has one of the given names, or, with none given, a planned change."));
  }
  return { ...result, errors, targets };
}

export function publish(host: Pick<Host, "publish">, result: Result, warnings: Problem[] = []): Promise<void> {
  const summary = formatMarkdown(result, { maxBytes: MAX_SUMMARY_BYTES, rest: "the result file", warnings });
  return host.publish(result, summary, warnings);
}

/** For an event that calls for no run. */
export async function publishNothing(host: Host, ...warnings: Problem[]): Promise<Outcome> {
  const result: Result = { command: "plan", errors: [], targets: [] };
  await host.publish(result, "", warnings);
  return { result, errors: [], warnings };
}

export async function publishFailure(host: Pick<Host, "publish">, command: Command, error: unknown): Promise<Outcome> {
  const result = { command, errors: problemsOf(error), targets: [] };
  await publish(host, result);
  return { result, errors: [], warnings: [] };
}
