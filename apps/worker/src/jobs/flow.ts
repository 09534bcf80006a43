import type { RunRequest } from "@fairlead/core";
import { type Flow, handle, type Job, type Outcome, type Trigger } from "@fairlead/github";
import { hasFailed, problem, problemsOf, type Result, WRITING_COMMANDS } from "@fairlead/model";
import type { Deployment } from "../config/load.ts";
import type { Copy } from "../sources/index.ts";
import { messageOf } from "../status.ts";
import type { JobContext } from "../worker.ts";
import type { Admits } from "./approval.ts";
import { runDeployment } from "./run-deployment.ts";

export interface Assignment extends Partial<Pick<Job, "command" | "comment" | "preview" | "only">> {
  /** Of one source, in order. */
  deployments: Deployment[];
  copy: Copy;
  /** Tells this job's comment from others on a pull request. */
  identity: string;
  admits?: Admits;
  reconciles?: boolean;
  request?: Partial<Job["request"]>;
}

export async function isSuspended({ fleet }: Pick<JobContext, "fleet">, deployment: Deployment): Promise<boolean> {
  return deployment.suspend || (await fleet.deployment(deployment.name)).state.suspended === true;
}

/** One result for all the deployments, so that the flows write one comment. */
async function runAll(
  context: JobContext,
  { deployments, admits, reconciles }: Assignment,
  request: RunRequest,
): Promise<Result> {
  const { command, commit } = request;
  const all: Result = { command, commit, errors: [], targets: [] };
  const failed = new Set<string>();
  const refusalOf = async (deployment: Deployment): Promise<string | undefined> => {
    if (command !== "apply") return undefined;
    if (await isSuspended(context, deployment)) return `${deployment.name} is suspended. Resume it first.`;
    const blocker = deployment.dependsOn.find((name) => failed.has(name));
    return blocker && `${deployment.name} depends on ${blocker}, which was not released.`;
  };
  for (const deployment of deployments) {
    const refusal = await refusalOf(deployment);
    const result = refusal
      ? { command, errors: [problem("not-deployed", refusal)], targets: [] }
      : await runDeployment(context, deployment, { ...request, admits, reconciles });
    if (WRITING_COMMANDS.includes(command) && hasFailed(result)) failed.add(deployment.name);
    all.errors.push(...result.errors);
    all.targets.push(...result.targets);
  }
  return all;
}

async function flowOf(context: JobContext, assignment: Assignment): Promise<Flow> {
  const { github, signal, url, id } = context;
  const { deployments, copy, identity, command, comment, preview, only, request } = assignment;
  return {
    repository: await github.repository(deployments[0]?.sourceRef.name ?? "", signal),
    // Each result is stored as its run ends, before the flow hears of it.
    host: { checkout: copy.checkout, run: (given) => runAll(context, assignment, given), publish: async () => {} },
    job: {
      ...{ command, comment, preview, only },
      identity: ["worker", identity],
      url: `${url}/runs/${id}`,
      request: { ...request, directory: copy.root, signal },
    },
  };
}

/** Follows the trigger's flow. A bucket has no GitHub side, so its command is simply run. */
export async function carryOut(context: JobContext, assignment: Assignment, trigger: Trigger): Promise<Outcome> {
  const { deployments, copy, command = "apply", only, request } = assignment;
  if (deployments[0]?.sourceRef.kind === "GitRepository") return handle(await flowOf(context, assignment), trigger);
  const result = await runAll(context, assignment, {
    ...request,
    command,
    directory: copy.root,
    commit: copy.revision,
    skip: (target) => (only && !only(target) ? "It was not asked for." : undefined),
  });
  return { result: { ...result, targets: result.targets.filter(only ?? Boolean) }, errors: [], warnings: [] };
}

/** Gives the work a page on the dashboard. Throws if it was cut short, so that the job is taken up again. */
export async function asRun(context: JobContext, title: string, work: () => Promise<Outcome>): Promise<Outcome> {
  const { history, id, signal, log } = context;
  await history.start(id, title);
  try {
    const outcome = await work();
    signal.throwIfAborted();
    const { result, errors, warnings } = outcome;
    const status = hasFailed(result) || errors.length > 0 ? "failed" : "succeeded";
    const problems = [...result.errors, ...errors, ...warnings];
    await history.finish(id, status, problems);
    const failures = result.targets.flatMap((target) => target.errors).slice(0, 10);
    const said = messageOf([...problems, ...failures]) || undefined;
    log[status === "failed" ? "warn" : "info"](
      { title, status, targets: result.targets.length, problems: said },
      "run",
    );
    return outcome;
  } catch (error) {
    await history.finish(id, "failed", problemsOf(error));
    throw error;
  }
}
