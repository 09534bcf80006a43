import { fail } from "@fairlead/model";

export interface PullRequestTrigger {
  type: "pull-request";
  number: number;
  head: string;
  base: string;
  fork: boolean;
  /** The test merge that GitHub made. Absent where the event's own commit is the base branch. */
  merge?: string;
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
  /** Of a commit that is not, or not yet, on the default branch. */
  | { type: "unmerged"; commit: string }
  | { type: "ref-deleted" }
  /** By hand, on a schedule, or on any other event. */
  | { type: "dispatch"; commit: string };

interface Side {
  sha: string;
  repo?: { full_name?: string } | null;
}

/** The parts of GitHub's webhook payloads that are read. */
export interface Payload {
  repository?: { default_branch?: string };
  pull_request?: { number: number; head: Side; base: Side };
  ref?: string;
  before?: string;
  deleted?: boolean;
  head_commit?: { message?: string } | null;
}

/** `commit` is the event's own: GITHUB_SHA in a workflow. */
export function triggerOf(event: string, payload: Payload, commit: string): Trigger {
  if (payload.pull_request) {
    const { number, head, base } = payload.pull_request;
    // A fork that was deleted has no repository.
    const fork = !head.repo || head.repo.full_name !== base.repo?.full_name;
    const merge = event === "pull_request_target" ? undefined : commit;
    return { type: "pull-request", number, head: head.sha, base: base.sha, fork, merge };
  }
  if (event === "merge_group" || event.startsWith("pull_request")) return { type: "unmerged", commit };
  if (event !== "push") return { type: "dispatch", commit };
  if (payload.deleted) return { type: "ref-deleted" };
  const branch = payload.repository?.default_branch ?? fail("bad-event", "The push event names no default branch.");
  if (payload.ref !== `refs/heads/${branch}`) return { type: "unmerged", commit };
  const before = /^0*$/.test(payload.before ?? "") ? undefined : payload.before;
  return { type: "push", commit, before, branch, message: payload.head_commit?.message ?? "" };
}
