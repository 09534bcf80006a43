import { type Comment, type Deployment, type DeploymentStatus, type Issue, type Pull, REPOSITORY } from "./state.ts";

// What the API answers. Fields that no state stands behind hold filler of the right type.

const TIME = "2026-01-01T00:00:00Z";
const LINK = "https://github.invalid/";
const times = { created_at: TIME, updated_at: TIME };

function fill(value: unknown, names: string, suffix = ""): object {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name + suffix, value]));
}

function node(id: number, links: string): object {
  return { id, node_id: `N_${id}`, url: LINK, ...fill(LINK, links, "_url") };
}

export function userPayload(login: string): object {
  const links =
    "avatar events followers following gists html organizations received_events repos starred subscriptions";
  const type = login.endsWith("[bot]") ? "Bot" : "User";
  return {
    ...node(
      Buffer.from(login).reduce((sum, byte) => sum + byte),
      links,
    ),
    login,
    type,
    gravatar_id: "",
    site_admin: false,
  };
}

export function profilePayload(login: string): object {
  return {
    ...userPayload(login),
    ...times,
    ...fill(null, "name company blog location email hireable bio"),
    ...fill(0, "public_repos public_gists followers following"),
  };
}

export function repositoryPayload(fullName = REPOSITORY): object {
  const [owner = "", name] = fullName.split("/");
  const links = `archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags hooks html issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags
    teams trees clone git ssh svn`;
  return {
    ...node(fullName === REPOSITORY ? 1 : 2, links),
    ...times,
    ...fill(null, "description homepage language mirror_url license pushed_at"),
    ...fill(0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"),
    ...fill(false, "private has_downloads has_issues has_projects has_wiki has_pages archived disabled"),
    name,
    full_name: fullName,
    owner: userPayload(owner),
    fork: fullName !== REPOSITORY,
    default_branch: "main",
  };
}

export function pullPayload(pull: Pull, base: string): object {
  const merged = pull.mergeCommit !== undefined;
  const side = (ref: string, sha: string, repository: string): object => {
    const [owner = ""] = repository.split("/");
    return { label: `${owner}:${ref}`, ref, sha, repo: repositoryPayload(repository), user: userPayload(owner) };
  };
  const label = { ...node(1, "html"), description: "", color: "ededed", default: false };
  return {
    ...node(pull.number, "comments commits diff html issue patch review_comment review_comments statuses"),
    ...times,
    ...fill(null, "assignee body milestone auto_merge mergeable merged_by"),
    ...fill(0, "additions changed_files comments commits deletions review_comments"),
    ...fill(merged ? TIME : null, "closed_at merged_at"),
    _links: fill({ href: LINK }, "comments commits statuses html issue review_comments review_comment self"),
    number: pull.number,
    title: pull.branch,
    state: merged || pull.abandoned ? "closed" : "open",
    merged,
    merge_commit_sha: pull.mergeCommit ?? pull.testMerge ?? null,
    mergeable_state: "unknown",
    locked: false,
    maintainer_can_modify: false,
    author_association: pull.fork ? "NONE" : "MEMBER",
    user: userPayload("author"),
    labels: pull.labels.map((name) => ({ ...label, name, archived_at: null, archived_by: null })),
    base: side("main", base, REPOSITORY),
    head: side(pull.branch, pull.head, pull.fork ? "outsider/shop" : REPOSITORY),
  };
}

export function commentPayload({ id, author, body, updated }: Comment): object {
  const time = (seconds: number): string =>
    new Date(Date.parse(TIME) + seconds * 1000).toISOString().replace(".000", "");
  return {
    ...node(id, "html issue"),
    created_at: time(id),
    updated_at: time(updated),
    body,
    user: userPayload(author),
  };
}

export function issuePayload({ author, ...issue }: Issue): object {
  return {
    ...node(issue.number + 5000, "comments events html labels repository"),
    ...times,
    ...fill(null, "assignee closed_at milestone"),
    ...issue,
    comments: 0,
    locked: false,
    user: userPayload(author),
  };
}

export function labelEventPayload({ id, event, label }: Pull["events"][number]): object {
  return {
    ...node(id, "commit"),
    ...fill(null, "commit_id commit_url performed_via_github_app"),
    event,
    label: { name: label, color: "ededed" },
    actor: userPayload("reviewer"),
    created_at: TIME,
  };
}

export function commitPayload(sha: string, parents: string[]): object {
  return {
    ...fill(LINK, "url html_url comments_url"),
    ...fill(null, "author committer"),
    sha,
    node_id: `C_${sha}`,
    commit: { author: null, committer: null, comment_count: 0, message: "", tree: { sha, url: LINK }, url: LINK },
    parents: parents.map((parent) => ({ sha: parent, url: LINK })),
  };
}

export const comparisonLinks = fill(LINK, "url html_url permalink_url diff_url patch_url");

export function refPayload(ref: string, sha: string): object {
  return { ref, node_id: `R_${sha}`, url: LINK, object: { type: "commit", sha, url: LINK } };
}

export function deploymentPayload({ id, ref, sha, environment, description, payload }: Deployment): object {
  const own = { ref, sha, environment, description: description ?? null, payload: payload ?? {} };
  return { ...node(id, "statuses repository"), ...times, ...own, task: "deploy", creator: null };
}

export function statusPayload({ id, state, description = "" }: DeploymentStatus): object {
  return { ...node(id, "deployment target repository"), ...times, state, description, creator: null };
}
