import type { Untyped } from "../api.ts";
import * as payloads from "./payloads.ts";
import type { Identity, Permission, Pull, State } from "./state.ts";

export interface Call {
  state: State;
  identity: Identity;
  params: Record<string, string>;
  url: URL;
  body: Untyped;
}

export interface Answer {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

export interface Route {
  /** Needed for reading with GET, and for writing with any other method. */
  permission?: Permission;
  answer(call: Call): Answer;
}

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const MAX_COMMENT_CHARACTERS = 65_536;
const MAX_STATUS_DESCRIPTION = 140;
const MAX_UNPAGED_COMMITS = 250;

function found<T>(value: T | undefined): T {
  if (value === undefined) throw new Refusal(404, "Not Found");
  return value;
}

function page(url: URL, items: object[]): Answer {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const number = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", String(number + 1));
  const headers = number * size < items.length ? { link: `<${next}>; rel="next"` } : undefined;
  return { status: 200, body: items.slice((number - 1) * size, number * size), headers };
}

function pullOf({ state, params }: Call): Pull {
  return found(state.pulls.find(({ number }) => number === Number(params.pull_number ?? params.issue_number)));
}

function commitOf({ origin }: State, ref = ""): string | undefined {
  try {
    return origin.git("rev-parse", "--verify", "--end-of-options", `${ref}^{commit}`);
  } catch {
    return undefined;
  }
}

function commentText({ body }: Call): string {
  if (!body.body) throw new Refusal(422, "Body cannot be blank");
  if (body.body.length > MAX_COMMENT_CHARACTERS)
    throw new Refusal(422, "Body is too long (maximum is 65536 characters)");
  return body.body;
}

function compare({ state, params, url }: Call): Answer {
  const { git } = state.origin;
  const [base = "", head = ""] = String(params.basehead)
    .split("...")
    .map((ref) => found(commitOf(state, ref)));
  const commits = (...range: string[]): object[] =>
    git("rev-list", "--parents", "--date-order", "--reverse", ...range)
      .split("\n")
      .filter(Boolean)
      .map((line) => payloads.commitPayload(line.slice(0, 40), line.split(" ").slice(1)));
  const ahead = commits(`${base}..${head}`);
  const behind = commits(`${head}..${base}`).length;
  const paged = url.searchParams.has("page") || url.searchParams.has("per_page");
  const listed = paged ? page(url, ahead) : { body: ahead.slice(-MAX_UNPAGED_COMMITS), headers: undefined };
  const body = {
    ...payloads.comparisonLinks,
    status: ahead.length > 0 ? (behind > 0 ? "diverged" : "ahead") : behind > 0 ? "behind" : "identical",
    base_commit: commits("-1", base)[0],
    merge_base_commit: commits("-1", git("merge-base", base, head))[0],
    ahead_by: ahead.length,
    behind_by: behind,
    total_commits: ahead.length,
    commits: listed.body,
  };
  return { status: 200, body, headers: listed.headers };
}

function createDeployment({ state, body }: Call): Answer {
  const sha = commitOf(state, body.ref);
  if (!sha) throw new Refusal(422, `No ref found for: ${body.ref}`);
  if (body.auto_merge !== false && state.origin.git("rev-list", `${sha}..main`)) {
    return { status: 202, body: { message: "Auto-merged main into the ref on deployment." } };
  }
  // The job that asks is itself an unfinished check of the commit.
  if (body.required_contexts?.length !== 0) {
    throw new Refusal(409, `Conflict: Commit status checks failed for ${body.ref}.`);
  }
  const deployment = { environment: "production", ...body, id: state.nextId(), sha, statuses: [] };
  state.deployments.push(deployment);
  return { status: 201, body: payloads.deploymentPayload(deployment) };
}

/** By method and path, as GitHub's OpenAPI description spells them. */
export const routes: Record<string, Route> = {
  "GET /user": {
    answer({ identity }) {
      if (identity.login.endsWith("[bot]")) throw new Refusal(403, "Resource not accessible by integration");
      return { status: 200, body: payloads.profilePayload(identity.login) };
    },
  },
  "POST /graphql": {
    answer({ identity, body }) {
      if (body.query !== "{ viewer { login } }") throw new Error(`unexpected query ${body.query}`);
      return { status: 200, body: { data: { viewer: { login: identity.login } } } };
    },
  },
  "GET /repos/{owner}/{repo}/pulls/{pull_number}": {
    permission: "pull-requests",
    answer: (call) => ({ status: 200, body: payloads.pullPayload(pullOf(call), found(commitOf(call.state, "main"))) }),
  },
  "GET /repos/{owner}/{repo}/pulls": {
    permission: "pull-requests",
    answer({ state, url }) {
      const wanted = url.searchParams.get("state") ?? "open";
      const pulls = state.pulls.filter(
        (pull) => wanted === "all" || wanted === (pull.mergeCommit || pull.abandoned ? "closed" : "open"),
      );
      return page(
        url,
        pulls.toReversed().map((pull) => payloads.pullPayload(pull, found(commitOf(state, "main")))),
      );
    },
  },
  "GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls": {
    permission: "pull-requests",
    answer({ state, params, url }) {
      const sha = String(params.commit_sha);
      const pulls = state.pulls.filter((pull) => (pull.mergeCommit ? pull.landed.includes(sha) : pull.head === sha));
      return page(
        url,
        pulls.map((pull) => payloads.pullPayload(pull, found(commitOf(state, "main")))),
      );
    },
  },
  "GET /repos/{owner}/{repo}/issues/{issue_number}/events": {
    permission: "pull-requests",
    answer: (call) => page(call.url, pullOf(call).events.map(payloads.labelEventPayload)),
  },
  "GET /repos/{owner}/{repo}/issues/{issue_number}/comments": {
    permission: "pull-requests",
    answer(call) {
      const { number } = pullOf(call);
      return page(call.url, call.state.comments.filter(({ pull }) => pull === number).map(payloads.commentPayload));
    },
  },
  "POST /repos/{owner}/{repo}/issues/{issue_number}/comments": {
    permission: "pull-requests",
    answer(call) {
      const { state, identity } = call;
      const id = state.nextId();
      const comment = { id, updated: id, pull: pullOf(call).number, author: identity.login, body: commentText(call) };
      state.comments.push(comment);
      return { status: 201, body: payloads.commentPayload(comment) };
    },
  },
  "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}": {
    permission: "pull-requests",
    answer(call) {
      const comment = found(call.state.comments.find(({ id }) => id === Number(call.params.comment_id)));
      Object.assign(comment, { body: commentText(call), updated: call.state.nextId() });
      return { status: 200, body: payloads.commentPayload(comment) };
    },
  },
  "GET /repos/{owner}/{repo}/collaborators/{username}/permission": {
    answer({ state, params }) {
      const permission = state.collaborators[String(params.username)] ?? "read";
      return { status: 200, body: { permission, role_name: permission, user: null } };
    },
  },
  "GET /repos/{owner}/{repo}/issues": {
    permission: "issues",
    answer({ state, url }) {
      const [label, wanted] = [url.searchParams.get("labels"), url.searchParams.get("state") ?? "open"];
      const issues = state.issues.filter(
        (issue) => (!label || issue.labels.includes(label)) && (wanted === "all" || issue.state === wanted),
      );
      return page(url, issues.toReversed().map(payloads.issuePayload));
    },
  },
  "POST /repos/{owner}/{repo}/issues": {
    permission: "issues",
    answer(call) {
      const { state, identity, body } = call;
      const own = { number: state.nextId(), author: identity.login, state: "open", body: commentText(call) };
      const issue = { labels: [], ...body, ...own };
      state.issues.push(issue);
      return { status: 201, body: payloads.issuePayload(issue) };
    },
  },
  "PATCH /repos/{owner}/{repo}/issues/{issue_number}": {
    permission: "issues",
    answer(call) {
      const issue = found(call.state.issues.find(({ number }) => number === Number(call.params.issue_number)));
      return { status: 200, body: payloads.issuePayload(Object.assign(issue, call.body, { body: commentText(call) })) };
    },
  },
  "GET /repos/{owner}/{repo}/compare/{basehead}": { permission: "contents", answer: compare },
  "GET /repos/{owner}/{repo}/git/ref/{ref}": {
    permission: "contents",
    answer({ state, params }) {
      const ref = `refs/${params.ref}`;
      return { status: 200, body: payloads.refPayload(ref, found(commitOf(state, ref))) };
    },
  },
  "GET /repos/{owner}/{repo}/deployments": {
    permission: "deployments",
    answer({ state, url }) {
      const wanted = url.searchParams.get("environment");
      const own = state.deployments.filter(({ environment }) => !wanted || environment === wanted);
      return page(url, own.toReversed().map(payloads.deploymentPayload));
    },
  },
  "POST /repos/{owner}/{repo}/deployments": { permission: "deployments", answer: createDeployment },
  "POST /repos/{owner}/{repo}/deployments/{deployment_id}/statuses": {
    permission: "deployments",
    answer({ state, params, body }) {
      const deployment = found(state.deployments.find(({ id }) => id === Number(params.deployment_id)));
      if (body.description?.length > MAX_STATUS_DESCRIPTION) throw new Refusal(422, "Description is too long");
      const status = { ...body, id: state.nextId() };
      deployment.statuses.push(status);
      return { status: 201, body: payloads.statusPayload(status) };
    },
  },
};
