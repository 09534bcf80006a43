import { fail, memo, once } from "@fairlead/model";
import type { Octokit } from "octokit";
import { labelEvent, type Pull, type Reviewed } from "./approval.ts";
import { ownComments, recordsIn } from "./comments.ts";
import { orAbsent, type Repository } from "./repository.ts";
import type { PushTrigger } from "./trigger.ts";

type Rest = Octokit["rest"];
type Comparison = Awaited<ReturnType<Rest["repos"]["compareCommitsWithBasehead"]>>["data"];
export type FullPull = Awaited<ReturnType<Rest["pulls"]["get"]>>["data"];

/** Each costs about two of the 1,000 requests that a workflow's token has in an hour. */
export const MAX_COMMITS = 50;
const MERGE_SUBJECT = /^Merge pull request #(\d+) |^.*\(#(\d+)\)(?:\n|$)/;

export function getPull(repository: Repository, number: number): Promise<FullPull> {
  return repository.call(`read pull request ${number}`, (api, common) =>
    api("GET /repos/{owner}/{repo}/pulls/{pull_number}", { ...common, pull_number: number }),
  );
}

export function compare(repository: Repository, base: string, head: string): Promise<Comparison> {
  return repository.call(`compare ${base.slice(0, 7)} with ${head.slice(0, 7)}`, (api, common) =>
    api("GET /repos/{owner}/{repo}/compare/{basehead}", { ...common, basehead: `${base}...${head}` }),
  );
}

export async function branchTip(repository: Repository, branch: string): Promise<string> {
  const { object } = await repository.call(`read the branch ${branch}`, (api, common) =>
    api("GET /repos/{owner}/{repo}/git/ref/{ref}", { ...common, ref: `heads/${branch}` }),
  );
  return object.sha;
}

/** The branch's own commits, newest first, without those that merges brought along. */
function firstParents({ commits }: Comparison, head: string): string[] {
  // The list is in order of time, which after a rebase or with a wrong clock is not that of descent.
  const parentOf = new Map(commits.map(({ sha, parents }) => [sha, parents[0]?.sha]));
  const line: string[] = [];
  for (let next: string | undefined = head; next && parentOf.has(next); next = parentOf.get(next)) line.push(next);
  return line;
}

/** What led up to a push. Clones are shallow, so GitHub is asked: each question once, however many targets share it. */
export class History {
  readonly #repository: Repository;
  readonly #push: PushTrigger;
  readonly #ranges = new Map<string, Promise<string[] | undefined>>();
  readonly #pulls = new Map<string, Promise<Pull[]>>();
  readonly #reviews = new Map<number, Promise<Reviewed>>();

  constructor(repository: Repository, push: PushTrigger) {
    this.#repository = repository;
    this.#push = push;
  }

  /** The commits that the push adds to a deployed one. Undefined where the push is its strict ancestor. */
  since(deployed: string): Promise<string[] | undefined> {
    const { commit } = this.#push;
    return memo(this.#ranges, deployed, async () => {
      if (deployed === commit) return [];
      const comparison = await orAbsent(compare(this.#repository, deployed, commit));
      if (comparison?.status === "behind") return undefined;
      if (comparison) return firstParents(comparison, commit).slice(0, MAX_COMMITS);
      await this.#requireTip(deployed);
      return [commit];
    });
  }

  /** The pull requests that merged these commits, in their order. */
  async reviews(commits: string[]): Promise<Reviewed[]> {
    const found = new Set<Reviewed>();
    // One at a time, as GitHub asks.
    for (const commit of commits) {
      for (const pull of await memo(this.#pulls, commit, () => this.#pullsOf(commit))) {
        found.add(await memo(this.#reviews, pull.number, () => this.#review(pull)));
      }
    }
    return [...found];
  }

  /** A rebase merge leaves no number in its message, so until GitHub links it, it is found only among the closed. */
  readonly unlinked: () => Promise<Reviewed[]> = once(async () => {
    const { branch: base, commit } = this.#push;
    const newest = { base, state: "closed", sort: "updated", direction: "desc" } as const;
    const closed = await orAbsent(
      this.#repository.call("list the pull requests that closed last", (api, common) =>
        api("GET /repos/{owner}/{repo}/pulls", { ...common, ...newest }),
      ),
    );
    const merged = (closed ?? []).filter((pull) => pull.merged_at && pull.merge_commit_sha === commit);
    return Promise.all(merged.map((pull) => this.#review(pull)));
  });

  /** The deployed commit was never pushed, or is gone. Nothing that GitHub has is newer than the branch's tip. */
  async #requireTip(deployed: string): Promise<void> {
    const { branch, commit } = this.#push;
    if ((await branchTip(this.#repository, branch)) === commit) return;
    const doubt = `GitHub cannot compare this push with the deployed commit ${deployed.slice(0, 7)}, and ${branch} has moved on.`;
    fail("unknown-ancestry", `${doubt} Run the job for the newest commit.`);
  }

  async #pullsOf(commit: string): Promise<Pull[]> {
    const linked = await this.#repository.list(`find the pull request of ${commit.slice(0, 7)}`, (api, common) =>
      api("GET /repos/{owner}/{repo}/commits/{commit_sha}/pulls", { ...common, commit_sha: commit }),
    );
    const merged = linked.filter(({ merged_at, base }) => merged_at && base.ref === this.#push.branch);
    if (merged.length > 0 || commit !== this.#push.commit) return merged;
    // That list can lag behind a merge, which would then pass for a push that needs no review.
    const [, ofMerge, ofSquash] = MERGE_SUBJECT.exec(this.#push.message) ?? [];
    const number = Number(ofMerge ?? ofSquash);
    const named = number ? await orAbsent(getPull(this.#repository, number)) : undefined;
    return named?.merge_commit_sha === commit ? [named] : [];
  }

  async #review(pull: Pull): Promise<Reviewed> {
    const { number } = pull;
    const [comments, label] = await Promise.all([
      ownComments(this.#repository, number),
      labelEvent(this.#repository, pull),
    ]);
    return { number, records: recordsIn(comments), label };
  }
}
