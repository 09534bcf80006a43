import { digest, type Result } from "@fairlead/model";
import { formatMarkdown, type MarkdownOptions } from "@fairlead/report";
import type { Job } from "./job.ts";
import { decodeRecord, type PlanRecord } from "./record.ts";
import { GitHubError, type Repository } from "./repository.ts";

/** What a comment's hidden first line says. */
export interface Marker {
  kind: "plan" | "outcome" | "drift";
  scope: string;
  data: string;
}

export interface OwnComment extends Marker {
  id: number;
  updatedAt: string;
}

/** A comment or an issue. */
interface Post {
  id: number | bigint;
  body?: string | null;
  user: { login: string } | null;
  updated_at: string;
}

// GitHub's limit is 65,536 characters, and no character takes less than a byte.
const MAX_COMMENT_BYTES = 65_000;
const MARKER = /^<!-- fairlead:(plan|outcome|drift):(\w+) (\S*) -->/;

function scopeOf({ identity, environment, preview, request }: Job): string {
  const { target, includeTags, excludeTags, includeDeploymentDirs, excludeDeploymentDirs } = request;
  const steps = [includeTags, excludeTags, includeDeploymentDirs, excludeDeploymentDirs];
  return digest(JSON.stringify([identity, environment, preview, target, steps]));
}

export function findComment(comments: OwnComment[], kind: Marker["kind"], job: Job): OwnComment | undefined {
  return comments.find((comment) => comment.kind === kind && comment.scope === scopeOf(job));
}

/** Anyone can copy a marker, so the author is checked too. */
export async function ownPosts(repository: Repository, posts: Post[]): Promise<OwnComment[]> {
  const own: OwnComment[] = [];
  for (const { id, body, user, updated_at: updatedAt } of posts) {
    const [, kind, scope = "", data = ""] = MARKER.exec(body ?? "") ?? [];
    if (kind && (await repository.isOwn(user?.login)))
      own.push({ id: Number(id), kind: kind as Marker["kind"], scope, data, updatedAt });
  }
  return own;
}

export async function ownComments(repository: Repository, pull: number): Promise<OwnComment[]> {
  const all = await repository.list(`list the comments of pull request ${pull}`, (api, common) =>
    api("GET /repos/{owner}/{repo}/issues/{issue_number}/comments", { ...common, issue_number: pull }),
  );
  return ownPosts(repository, all);
}

export function recordsIn(comments: OwnComment[]): PlanRecord[] {
  return comments.flatMap(({ kind, data }) => (kind === "plan" && decodeRecord(data)) || []);
}

export function markerOf(job: Job, { kind, data }: Omit<Marker, "scope">): string {
  return `<!-- fairlead:${kind}:${scopeOf(job)} ${data} -->\n`;
}

export function commentBody(
  job: Job,
  about: Omit<Marker, "scope">,
  result: Result,
  options: Pick<MarkdownOptions, "advice" | "diffs" | "warnings">,
): string {
  const marker = markerOf(job, about);
  const footer = `[Job summary and log](${job.url})`;
  const maxBytes = MAX_COMMENT_BYTES - marker.length;
  return marker + formatMarkdown(result, { ...options, maxBytes, footer, rest: "the job summary" });
}

/** Edits `existing`, or else adds a comment. */
export async function writeComment(
  repository: Repository,
  pull: number,
  body: string,
  existing?: OwnComment,
): Promise<void> {
  const doing = `write the comment on pull request ${pull}`;
  const write = (comment?: OwnComment): Promise<unknown> =>
    comment
      ? repository.call(doing, (api, common) =>
          api("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", { ...common, comment_id: comment.id, body }),
        )
      : repository.call(
          doing,
          (api, common) =>
            api("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", { ...common, issue_number: pull, body }),
          {
            repeatable: false,
          },
        );
  const [, kind, scope] = MARKER.exec(body) ?? [];
  for (let attempt = 1, comment = existing; ; attempt++) {
    try {
      await write(comment);
      return;
    } catch (error) {
      // Someone may have deleted the comment, or a request that failed may have made it all the same.
      const unsure = error instanceof GitHubError && (comment ? error.status === 404 : error.status >= 500);
      if (!unsure || attempt === 3) throw error;
      comment = (await ownComments(repository, pull)).find((each) => each.kind === kind && each.scope === scope);
    }
  }
}
