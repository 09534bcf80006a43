import { getInput, info, setSecret } from "@actions/core";
import { context, getOctokit } from "@actions/github";
import { run } from "@fairlead/core";
import {
  GitCheckout,
  handle,
  type Outcome,
  type Payload,
  publishFailure,
  Repository,
  triggerOf,
} from "@fairlead/github";
import { type Event, FairleadError, fail, hasFailed, problem } from "@fairlead/model";
import { formatEvent } from "@fairlead/report";
import { credentialsOf } from "./credentials.ts";
import { readJob, readKubeconfig } from "./inputs.ts";
import { annotate, withoutCommands } from "./log.ts";
import { publish } from "./publish.ts";

/** The runner sends SIGINT, then SIGTERM, and kills the job ten seconds after the first. */
function cancellation(): AbortSignal {
  const controller = new AbortController();
  const cancel = (): void => controller.abort(new FairleadError(problem("cancelled", "The job was cancelled.")));
  process.on("SIGINT", cancel).on("SIGTERM", cancel);
  return controller.signal;
}

function printEvent(event: Event): void {
  const line = formatEvent(event);
  if (line) info(line);
}

async function handleEvent(): Promise<Outcome> {
  const { owner, repo } = context.repo;
  // The ref after the @ changes from run to run.
  const workflowFile = process.env.GITHUB_WORKFLOW_REF?.split("@")[0] ?? "";
  const job = readJob({
    identity: [workflowFile, context.workflow, context.job],
    url: `${context.serverUrl}/${owner}/${repo}/actions/runs/${context.runId}`,
  });
  const token =
    getInput("github-token") ||
    fail("bad-input", "The input github-token is empty. Leave it out to use the job's own.");
  const signal = cancellation();
  const repository = new Repository({
    octokit: getOctokit(token),
    owner,
    repo,
    authors: ["github-actions[bot]"],
    signal,
  });
  const trigger = triggerOf(context.eventName, { ref: context.ref, ...context.payload } as Payload, context.sha);
  const request = { ...job.request, signal, onEvent: printEvent };
  const checkout = new GitCheckout(request.directory, { serverUrl: context.serverUrl, token });
  return handle({ repository, host: { run, publish, checkout }, job: { ...job, request } }, trigger);
}

export async function runStep(): Promise<void> {
  for (const credential of credentialsOf(readKubeconfig() ?? "")) setSecret(credential);
  const outcome = await withoutCommands(() =>
    handleEvent().catch((error) => publishFailure({ publish }, "plan", error)),
  );
  annotate(outcome);
  if (hasFailed(outcome.result) || outcome.errors.length > 0) process.exitCode = 1;
}
