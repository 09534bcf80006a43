import { type Command, fail, formatTarget, problemsOf, type TargetRef } from "@fairlead/model";
import { approver, labelEvent, type Reviewed } from "./approval.ts";
import { fromBase } from "./base.ts";
import { commentBody, ownComments, recordsIn, writeComment } from "./comments.ts";
import { type Request, runAndRecord } from "./deployments.ts";
import { branchTip, type FullPull, getPull } from "./history.ts";
import { type Flow, type Outcome, publishFailure, publishNothing, runCommand } from "./job.ts";
import { onMerge } from "./merge.ts";
import { findMerge } from "./merge-result.ts";
import { onPullRequest } from "./pull-request.ts";
import { orAbsent, type Repository } from "./repository.ts";
import { plannedChanges, reviewStrictly } from "./review.ts";
import { type CommentTrigger, type PullRequestTrigger, pullRequestOf } from "./trigger.ts";

type Handler = (flow: Flow, comment: CommentTrigger, pull: FullPull) => Promise<Outcome>;

const USAGE =
  "Write `/fairlead plan`, or `/fairlead` and `apply`, `rollback`, `resume`, `pause`, `promote` or `abort` with optional target names.";

export async function mayWrite(repository: Repository, username: string): Promise<boolean> {
  const found = await orAbsent(
    repository.call(`read the permission of ${username}`, (api, common) =>
      api("GET /repos/{owner}/{repo}/collaborators/{username}/permission", { ...common, username }),
    ),
  );
  return found?.permission === "admin" || found?.permission === "write";
}

/** The targets that the comment names, or else those that `byDefault` accepts. */
function confined(flow: Flow, { targets }: CommentTrigger, byDefault: (target: TargetRef) => boolean): Flow {
  const named = (target: TargetRef): boolean =>
    targets.includes(target.target) || targets.includes(formatTarget(target));
  return { ...flow, job: { ...flow.job, only: targets.length > 0 ? named : byDefault } };
}

/** A comment's event checks out the default branch, and says nothing of the pull request's commits. */
async function onMergeResult(
  flow: Flow,
  pull: FullPull,
  use: (trigger: PullRequestTrigger) => Promise<Outcome>,
): Promise<Outcome> {
  if (pull.state === "closed") fail("closed", "This pull request is closed.");
  const { checkout } = flow.host;
  const base = await branchTip(flow.repository, pull.base.ref);
  const trigger = { ...pullRequestOf(pull), base, merge: pull.merge_commit_sha ?? undefined };
  if (trigger.fork) fail("untrusted", "A pull request from a fork is planned on each push, and applied by its merge.");
  const merge = await findMerge(checkout, trigger, (parent) => parent === base);
  if (!merge) fail("not-merge-result", `This pull request conflicts with ${pull.base.ref}, or cannot be fetched.`);
  return checkout.at(merge.commit, () => use(trigger));
}

/** The plans of the pull request's head, as they stood when the command was written. */
async function reviewed({ repository }: Flow, comment: CommentTrigger, pull: FullPull): Promise<Reviewed> {
  const [comments, label] = await Promise.all([ownComments(repository, pull.number), labelEvent(repository, pull)]);
  const seen = comments.filter(({ updatedAt }) => updatedAt <= comment.createdAt);
  const records = recordsIn(seen).filter(({ head }) => head === pull.head.sha);
  if (records.length === 0) {
    const lack = `No plan of the head commit ${pull.head.sha.slice(0, 7)} was shown when this command was written.`;
    fail("not-planned", `${lack} Read its plan, or ask for one with \`/fairlead plan\`, then write the command again.`);
  }
  return { number: pull.number, records, label };
}

async function write(flow: Flow, request: Request): Promise<Outcome> {
  const { result, warnings } = await runAndRecord(flow, request);
  return { result, errors: [], warnings };
}

const plan: Handler = (flow, { targets }, pull) => {
  if (targets.length > 0) fail("bad-command", USAGE);
  return onMergeResult(flow, pull, (trigger) => onPullRequest(flow, trigger, "plan"));
};

const apply: Handler = async (flow, comment, pull) => {
  const branch = pull.base.repo.default_branch;
  if (pull.base.ref !== branch) fail("unmerged-write", `Only a pull request into ${branch} can be applied.`);
  const shown = await reviewed(flow, comment, pull);
  const own = confined(flow, comment, (target) => plannedChanges(shown, target));
  const commit = pull.merged_at && pull.merge_commit_sha;
  if (commit) {
    const quiet = { ...own, job: { ...own.job, comment: false } };
    const push = { type: "push", commit, branch, message: `(#${pull.number})` } as const;
    return flow.host.checkout.at(commit, () => onMerge(quiet, push));
  }
  return onMergeResult(flow, pull, async ({ base, head }) => {
    const { trustedBase } = (await fromBase(flow, base)).request;
    return write(own, {
      command: "apply",
      commit: head,
      trustedBase,
      allowDelete: flow.job.request.allowDelete || approver([shown]),
      review: async (planned) => reviewStrictly(shown, planned),
    });
  });
};

/** With no names it undoes this pull request's own release, and never a later one or an earlier rollback. */
const rollback: Handler = async (flow, comment, pull) => {
  const { targets } = comment.targets.length > 0 ? { targets: [] } : await runCommand(flow, { command: "releases" });
  const commits = [pull.head.sha, pull.merge_commit_sha];
  const deployed = targets.filter(({ releases }) => {
    const latest = releases?.at(-1);
    return latest?.operation === "apply" && latest.commit !== undefined && commits.includes(latest.commit);
  });
  if (comment.targets.length + deployed.length === 0) {
    fail("no-target", "No target's latest release is of this pull request. Name the targets to roll back.");
  }
  const names = new Set(deployed.map(formatTarget));
  const own = confined(flow, comment, (target) => names.has(formatTarget(target)));
  return write(own, { command: "rollback", commit: comment.commit });
};

/** For the commands that apply no commit. */
const control: Handler = async (flow, comment, pull) => {
  const shown = comment.targets.length > 0 ? undefined : await reviewed(flow, comment, pull);
  const own = confined(flow, comment, (target) => shown !== undefined && plannedChanges(shown, target));
  return write(own, { command: comment.command as Command, commit: comment.commit });
};

const HANDLERS = new Map<string, Handler>(
  Object.entries({ plan, apply, rollback, resume: control, pause: control, promote: control, abort: control }),
);

async function reply({ repository, job }: Flow, comment: CommentTrigger, outcome: Outcome): Promise<Outcome> {
  const own = { ...job, identity: [...job.identity, String(comment.id)] };
  const body = commentBody(own, { kind: "outcome", data: "reply" }, outcome.result, { diffs: false });
  const failures = await writeComment(repository, comment.number, body).then(() => [], problemsOf);
  return { ...outcome, warnings: [...outcome.warnings, ...failures] };
}

/** Obeys `/fairlead COMMAND [TARGET...]` from someone with write permission, and answers in a comment. */
export async function onComment(flow: Flow, comment: CommentTrigger): Promise<Outcome> {
  const { host, job, repository } = flow;
  if (job.preview || (job.command && job.command !== comment.command)) return publishNothing(host);
  // No reply, or anyone could make the token write.
  if (!(await mayWrite(repository, comment.author)))
    fail("not-permitted", `${comment.author} has no write permission.`);
  const handler = HANDLERS.get(comment.command);
  let outcome: Outcome;
  try {
    outcome = await (handler ?? fail("bad-command", USAGE))(flow, comment, await getPull(repository, comment.number));
    if (handler === plan) return outcome;
  } catch (error) {
    outcome = await publishFailure(host, handler ? (comment.command as Command) : "plan", error);
  }
  return job.comment === false ? outcome : reply(flow, comment, outcome);
}
