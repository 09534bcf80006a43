import { getPull, mayWrite, type Outcome, type Repository, type Trigger, triggerOf } from "@fairlead/github";
import { formatTarget, problem, type TargetRef } from "@fairlead/model";
import { type Deployment, deploymentsOf } from "../config/load.ts";
import { CheckRun } from "../github/check-run.ts";
import type { TaskOf } from "../queue.ts";
import type { Copy } from "../sources/index.ts";
import { type JobContext, requestDeploy } from "../worker.ts";
import { asRun, carryOut } from "./flow.ts";

type Pull = Awaited<ReturnType<typeof getPull>>;

const CHECK_NAME = "Fairlead";

interface Found {
  repository: Repository;
  pull: Pull;
  /** Those that its merge would reach. */
  deployments: Deployment[];
}

async function find({ github, config, signal }: JobContext, name: string, number: number): Promise<Found> {
  const repository = await github.repository(name, signal);
  const pull = await getPull(repository, number);
  return { repository, pull, deployments: deploymentsOf(config, name, pull.base.ref) };
}

async function atTip(
  context: JobContext,
  deployments: Deployment[],
  use: (copy: Copy) => Promise<Outcome>,
): Promise<Outcome> {
  const { sourceRef } = deployments[0] as Deployment;
  return context.sources.lend(sourceRef, await context.sources.update(sourceRef, context.signal), use);
}

/** As GitHub has it now. The worker may comment on a fork's, and makes its own test merge. */
function triggerFor(pull: Pull, base: string): Trigger {
  const payload = { action: pull.state, pull_request: { ...pull, base: { ...pull.base, sha: base } } };
  return triggerOf("pull_request_target", payload, base);
}

async function onMergeResult({ checkout, revision }: Copy, pull: Pull, use: () => Promise<Outcome>): Promise<Outcome> {
  const merge = await checkout.merge(revision, pull.head.sha);
  if (merge) return checkout.at(merge, use);
  const errors = [
    problem("not-merge-result", `This pull request conflicts with ${pull.base.ref}, or cannot be fetched.`),
  ];
  return { result: { command: "plan", errors, targets: [] }, errors: [], warnings: [] };
}

function complete(check: CheckRun, { result, errors, warnings }: Outcome, button?: "rerun"): Promise<void> {
  return check.complete({ ...result, errors: [...result.errors, ...errors] }, warnings, button);
}

export async function plan(context: JobContext, { repository: name, number, anew }: TaskOf<"plan">): Promise<void> {
  const { repository, pull, deployments } = await find(context, name, number);
  if (pull.state === "closed" || deployments.length === 0) return;
  const subject = { repository, repositoryName: name, commit: pull.head.sha, externalId: `pull:${number}` };
  const check = new CheckRun(context, { ...subject, name: CHECK_NAME });
  await check.begin(anew);
  const outcome = await asRun(context, `Plan ${name}#${number}`, () =>
    atTip(context, deployments, (copy) =>
      onMergeResult(copy, pull, () =>
        carryOut(context, { deployments, copy, identity: "" }, triggerFor(pull, copy.revision)),
      ),
    ),
  );
  await complete(check, outcome, "rerun");
}

export async function preview(context: JobContext, { repository: name, number }: TaskOf<"preview">): Promise<void> {
  const found = await find(context, name, number);
  const { pull } = found;
  const deployments = found.deployments.filter(({ previews }) => previews);
  if (deployments.length === 0) return;
  await asRun(context, `Preview ${name}#${number}`, () =>
    atTip(context, deployments, (copy) => {
      const assignment = { deployments, copy, identity: "", preview: true };
      const follow = (): Promise<Outcome> => carryOut(context, assignment, triggerFor(pull, copy.revision));
      return pull.state === "closed" ? copy.checkout.at(pull.head.sha, follow) : onMergeResult(copy, pull, follow);
    }),
  );
}

export async function mergeGroup(context: JobContext, task: TaskOf<"merge-group">): Promise<void> {
  const { repository: name, branch, trigger } = task;
  const deployments = deploymentsOf(context.config, name, branch);
  if (deployments.length === 0) return;
  const repository = await context.github.repository(name, context.signal);
  const subject = { repository, repositoryName: name, commit: trigger.commit, externalId: "merge-group" };
  const outcome = await asRun(context, `Plan the merge queue of ${name}`, () =>
    atTip(context, deployments, (copy) =>
      copy.checkout.at(trigger.commit, () => carryOut(context, { deployments, copy, identity: "" }, trigger)),
    ),
  );
  await complete(new CheckRun(context, { ...subject, name: CHECK_NAME }), outcome);
}

export async function comment(context: JobContext, { repository: name, trigger }: TaskOf<"comment">): Promise<void> {
  const { number, author, command, targets } = trigger;
  const { repository, pull, deployments } = await find(context, name, number);
  // The flow asks too, but anyone can comment, and a clone should not be theirs to cause.
  if (deployments.length === 0 || !(await mayWrite(repository, author))) return;
  if (command === "plan" && targets.length === 0 && pull.state !== "closed") {
    return context.queue.add({ type: "plan", repository: name, number, anew: true });
  }
  // The command is the approval. Before the merge, it must name the target that it approves.
  const admits = (target: TargetRef): boolean =>
    pull.merged_at !== null || targets.includes(target.target) || targets.includes(formatTarget(target));
  await asRun(context, `${author}'s command on ${name}#${number}`, () =>
    atTip(context, deployments, (copy) =>
      carryOut(context, { deployments, copy, identity: "", admits }, { ...trigger, commit: copy.revision }),
    ),
  );
  // A deploy of the branch would undo an apply that is ahead of the merge.
  const catchesUp =
    ["resume", "rollback", "promote"].includes(command) || (command === "apply" && pull.merged_at !== null);
  if (catchesUp) for (const deployment of deployments) await requestDeploy(context, deployment.name);
}

/** A click on a commit's check run approves the plans of that commit, and of no later one. */
export async function approve(context: JobContext, task: TaskOf<"approve">): Promise<void> {
  const { fleet, github, signal, log } = context;
  const { deployment, commit, sender } = task;
  if (!(await mayWrite(await github.repository(task.repository, signal), sender))) {
    return log.warn({ sender }, "an approval came from someone with no write permission");
  }
  const waiting = (await fleet.targets(deployment, { brief: true })).filter(
    ({ state }) => state.awaiting?.commit === commit,
  );
  await fleet.updateTargets(
    deployment,
    waiting.map((row) => ({ ...row, state: { approved: row.state.awaiting?.items } })),
  );
  log.info({ commit, sender, targets: waiting.map(formatTarget) }, "approved");
  if (waiting.length > 0) await requestDeploy(context, deployment);
}
