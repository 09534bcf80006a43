import { fail } from "@fairlead/model";

export interface PullRequestTrigger {
  type: "pull-request";
  number: number;
  head: string;
  base: string;
  fork: boolean;
  /** The test merge that GitHub made. Absent where the event's own commit is the base branch. */
  merge?: string;
  /** The event is its closing or its merge. */
  closed?: boolean;
}

export interface MergeGroupTrigger {
  type: "merge-group";
  commit: string;
  base: string;
  /** The pull request that this entry of the queue adds. */
  number?: number;
}

/** A new comment on a pull request, whose first line is `/fairlead COMMAND [TARGET...]`. */
export interface CommentTrigger {
  type: "comment";
  id: number;
  number: number;
  author: string;
  createdAt: string;
  command: string;
  targets: string[];
  /** Of the default branch. */
  commit: string;
}

export interface PushTrigger {
  type: "push";
  commit: string;
  /** Where the branch was. Absent for its first push. */
  before?: string;
  message: string;
  branch: string;
}

/** What started a run, in the terms that decide what it may do. */
export type Trigger =
  | PullRequestTrigger
  /** To the default branch. */
  | PushTrigger
  | MergeGroupTrigger
  | CommentTrigger
  /** Of another commit that is not, or not yet, on the default branch. */
  | { type: "unmerged"; commit: string; fork?: boolean }
  /** A deleted ref, or a comment that is no command. */
  | { type: "nothing" }
  /** `dispatch`: by hand, or on any other event. `follows` is the default branch, where nobody chose the moment. */
  | { type: "schedule" | "dispatch"; commit: string; follows?: string };

interface Side {
  sha: string;
  repo?: { full_name?: string } | null;
}

interface PullPayload {
  number: number;
  head: Side;
  base: Side;
}

/** The parts of GitHub's webhook payloads that are read. */
export interface Payload {
  action?: string;
  repository?: { default_branch?: string; full_name?: string };
  pull_request?: PullPayload;
  merge_group?: { head_ref?: string; base_sha: string };
  issue?: { number: number; pull_request?: object };
  comment?: { id: number; body?: string; created_at: string; user?: { login: string } };
  workflow_run?: { event?: string; head_branch?: string | null; head_repository?: { full_name?: string } | null };
  ref?: string;
  before?: string;
  deleted?: boolean;
  head_commit?: { message?: string } | null;
}

const COMMAND_LINE = /^\s*\/fairlead(?!\S)(.*)/;

export function pullRequestOf({ number, head, base }: PullPayload): PullRequestTrigger {
  // A fork that was deleted has no repository.
  const fork = !head.repo || head.repo.full_name !== base.repo?.full_name;
  return { type: "pull-request", number, head: head.sha, base: base.sha, fork };
}

function commentOf({ action, issue, comment }: Payload, commit: string): Trigger {
  const line = COMMAND_LINE.exec(comment?.body ?? "");
  // Others can edit a comment, and it would still bear its author's name.
  if (action !== "created" || !issue?.pull_request || !comment?.user || !line) return { type: "nothing" };
  const [command = "", ...targets] = line[1]?.match(/[^\s,]+/g) ?? [];
  const { id, user, created_at: createdAt } = comment;
  return { type: "comment", id, number: issue.number, author: user.login, createdAt, command, targets, commit };
}

/** `commit` is the event's own: GITHUB_SHA in a workflow. */
export function triggerOf(event: string, payload: Payload, commit: string): Trigger {
  const { pull_request: pull, merge_group: group, workflow_run: upstream } = payload;
  if (pull) {
    const merge = event === "pull_request_target" ? undefined : commit;
    return { ...pullRequestOf(pull), merge, closed: payload.action === "closed" };
  }
  if (group?.base_sha) {
    const number = Number(/\/pr-(\d+)-\w+$/.exec(group.head_ref ?? "")?.[1]) || undefined;
    return { type: "merge-group", commit, base: group.base_sha, number };
  }
  if (event === "issue_comment") return commentOf(payload, commit);
  if (upstream?.event?.startsWith("pull_request")) {
    return { type: "unmerged", commit, fork: upstream.head_repository?.full_name !== payload.repository?.full_name };
  }
  if (event === "merge_group" || event.startsWith("pull_request")) return { type: "unmerged", commit };
  // Both of these run on the default branch.
  const follows = payload.ref?.replace(/^refs\/heads\//, "");
  if (event === "schedule") return { type: event, commit, follows };
  if (upstream?.event === "push" && upstream.head_branch === follows) return { type: "dispatch", commit, follows };
  if (event !== "push") return { type: "dispatch", commit };
  if (payload.deleted) return { type: "nothing" };
  const branch = payload.repository?.default_branch ?? fail("bad-event", "The push event names no default branch.");
  if (payload.ref !== `refs/heads/${branch}`) return { type: "unmerged", commit };
  const before = /^0*$/.test(payload.before ?? "") ? undefined : payload.before;
  return { type: "push", commit, before, branch, message: payload.head_commit?.message ?? "" };
}
