import type { Files } from "../scratch.ts";
import { commentPayload, pullPayload, repositoryPayload } from "./payloads.ts";
import type { Pull, State } from "./state.ts";

/** What starts a workflow run. */
export interface WorkflowEvent {
  name: string;
  payload: object;
  ref: string;
  /** GITHUB_SHA, which actions/checkout checks out unless told otherwise. */
  sha: string;
  /** Its token can only read. */
  readOnly?: boolean;
}

export interface PullRequest {
  number: number;
  readonly head: string;
  /** Adds a commit to its branch. */
  push(files: Files): void;
  /** The event for its head as it is now, with a fresh test merge. */
  event(name?: "pull_request" | "pull_request_target" | "merge_group"): WorkflowEvent;
  label(name: string): void;
  unlabel(name: string): void;
  /** Adds someone's comment, and returns its event. `maintainer` has write permission. */
  comment(author: string, body: string): WorkflowEvent;
  /** Closes it, unless it is merged, and returns the event for that. */
  close(): WorkflowEvent;
  /** The bodies, oldest first. */
  comments(): string[];
  /** Returns the push to `main`. */
  merge(method?: "merge" | "squash" | "rebase"): WorkflowEvent;
}

export function workflowEvent(name: string, ref: string, sha: string, payload: object = {}): WorkflowEvent {
  return { name, ref, sha, payload: { ...payload, repository: repositoryPayload() } };
}

export function pushEvent({ origin }: State, ref: string, before: string): WorkflowEvent {
  const after = origin.git("rev-parse", ref);
  const head_commit = { id: after, message: origin.git("log", "-1", "--format=%B", after) };
  return workflowEvent("push", ref, after, { ref, before, after, deleted: false, forced: false, head_commit });
}

/** Lends the origin's work tree at `start`, and returns the commit that `work` left it at. */
export function workFrom({ origin }: State, start: string, work: () => void): string {
  origin.git("checkout", "--quiet", "--detach", start);
  try {
    work();
    return origin.git("rev-parse", "HEAD");
  } finally {
    origin.git("checkout", "--quiet", "--force", "main");
  }
}

function merge(state: State, pull: Pull, method: string): WorkflowEvent {
  const { git, commit } = state.origin;
  const before = git("rev-parse", "main");
  if (method === "merge") {
    git("merge", "--no-ff", "--message", `Merge pull request #${pull.number} from acme/${pull.branch}`, pull.head);
  } else if (method === "squash") {
    git("merge", "--squash", pull.head);
    commit({}, `${pull.branch} (#${pull.number})`);
  } else git("cherry-pick", "--keep-redundant-commits", `main..${pull.head}`);
  pull.mergeCommit = git("rev-parse", "main");
  pull.landed = git("rev-list", `${before}..main`).split("\n");
  return pushEvent(state, "refs/heads/main", before);
}

function pullEvent(state: State, pull: Pull, name: string): WorkflowEvent {
  const { git } = state.origin;
  const base = git("rev-parse", "main");
  const sha = workFrom(state, "main", () => git("merge", "--no-ff", "--message", "Test merge", pull.head));
  if (name === "merge_group") {
    const ref = `refs/heads/gh-readonly-queue/main/pr-${pull.number}-${base}`;
    git("update-ref", ref, sha);
    const merge_group = { head_sha: sha, head_ref: ref, base_sha: base, base_ref: "refs/heads/main" };
    return workflowEvent(name, ref, sha, { action: "checks_requested", merge_group });
  }
  const ref = `refs/pull/${pull.number}/merge`;
  git("update-ref", ref, sha);
  pull.testMerge = sha;
  const payload = { action: "synchronize", number: pull.number, pull_request: pullPayload(pull, base) };
  if (name === "pull_request_target") return workflowEvent(name, "refs/heads/main", base, payload);
  return { ...workflowEvent(name, ref, sha, payload), readOnly: pull.fork };
}

export function openPullRequest(state: State, files: Files, fork: boolean): PullRequest {
  const number = state.pulls.length + 1;
  const pull: Pull = { number, branch: `change-${number}`, fork, head: "main", labels: [], events: [], landed: [] };
  state.pulls.push(pull);
  const push = (more: Files): void => {
    pull.head = workFrom(state, pull.head, () => state.origin.commit(more, `Work on ${pull.branch}`));
    state.origin.git("update-ref", `refs/pull/${number}/head`, pull.head);
  };
  push(files);
  const tip = (): string => state.origin.git("rev-parse", "main");
  return {
    number,
    get head() {
      return pull.head;
    },
    push,
    event: (name = "pull_request") => pullEvent(state, pull, name),
    label(label) {
      pull.labels.push(label);
      pull.events.push({ id: state.nextId(), event: "labeled", label });
    },
    unlabel(label) {
      pull.labels = pull.labels.filter((name) => name !== label);
      pull.events.push({ id: state.nextId(), event: "unlabeled", label });
    },
    comment(author, body) {
      const id = state.nextId();
      const comment = { id, updated: id, pull: number, author, body };
      state.comments.push(comment);
      const payload = { action: "created", issue: { number, pull_request: {} }, comment: commentPayload(comment) };
      return workflowEvent("issue_comment", "refs/heads/main", tip(), payload);
    },
    close() {
      pull.abandoned = pull.mergeCommit === undefined;
      const payload = { action: "closed", number, pull_request: pullPayload(pull, tip()) };
      const [ref, sha] = pull.mergeCommit
        ? ["refs/heads/main", pull.mergeCommit]
        : [`refs/pull/${number}/merge`, pull.testMerge];
      return workflowEvent("pull_request", ref, sha ?? pull.head, payload);
    },
    comments: () => state.comments.filter((comment) => comment.pull === number).map(({ body }) => body),
    merge: (method = "merge") => merge(state, pull, method),
  };
}
