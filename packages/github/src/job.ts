import type { RunRequest } from "@fairlead/core";
import {
  type Command,
  type Problem,
  problem,
  problemsOf,
  type Result,
  type Target,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { formatMarkdown } from "@fairlead/report";
import type { Repository } from "./repository.ts";

/** What a front end does for the flows. */
export interface Host {
  run(request: RunRequest): Promise<Result>;
  /** Called once, before anything is written to GitHub, so that GitHub's failure cannot hide a result. */
  publish(result: Result, summary: string): Promise<void>;
  /** The checked-out commit. Undefined where there is no git repository. */
  checkout(): Promise<{ commit: string; parents: string[] } | undefined>;
  /** Brings a commit into the checkout, and lists the files that differ from it. Undefined if it cannot be had. */
  changedSince(commit: string): Promise<string[] | undefined>;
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
  const reasons: (string | undefined)[] = [];
  const skip = (target: Target): string | undefined => {
    reasons.push(gate(job.environment, request.command, target));
    return reasons.at(-1);
  };
  const result = await host.run({ ...job.request, ...request, skip });
  if (!job.environment || reasons.length === 0 || reasons.includes(undefined)) return result;
  const message = `No selected target has \`environment: ${job.environment}\`. Correct the input or fairlead.yaml.`;
  return { ...result, errors: [...result.errors, problem("unknown-environment", message)] };
}

export function publish(host: Host, result: Result, warnings: Problem[] = []): Promise<void> {
  return host.publish(
    result,
    formatMarkdown(result, { maxBytes: MAX_SUMMARY_BYTES, rest: "the result file", warnings }),
  );
}

export async function publishFailure(host: Host, command: Command, error: unknown): Promise<Outcome> {
  const result = { command, errors: problemsOf(error), targets: [] };
  await publish(host, result);
  return { result, errors: [], warnings: [] };
}
