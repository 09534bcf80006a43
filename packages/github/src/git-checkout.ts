import { fail, memo, problemsOf, repositoryRoot, runGit } from "@fairlead/model";

const GIT_TIMEOUT_MS = 120_000;
const HISTORY_DEPTH = 1000;
/** A merge that is made here is never pushed, so its author is of no account. */
const IDENTITY = ["-c", "user.name=Fairlead", "-c", "user.email=fairlead@invalid"];

export interface Commit {
  commit: string;
  parents: string[];
}

/** The environment under which git sends the token to `serverUrl`, and nowhere else. */
export function gitCredentials(access: { serverUrl: string; token: string }): Record<string, string> {
  const key = `http.${access.serverUrl}/.extraheader`;
  return {
    GIT_CONFIG_COUNT: "2",
    // The empty value drops a header that the clone has stored.
    GIT_CONFIG_KEY_0: key,
    GIT_CONFIG_VALUE_0: "",
    GIT_CONFIG_KEY_1: key,
    GIT_CONFIG_VALUE_1: `Authorization: basic ${btoa(`x-access-token:${access.token}`)}`,
  };
}

/** A clone whose remote `origin` is the repository. It may be shallow, and may have kept no credentials. */
export class GitCheckout {
  readonly #root: string;
  readonly #credentials: Record<string, string> | undefined;
  readonly #present = new Map<string, Promise<boolean>>();
  readonly #ranges = new Map<string, Promise<string[] | undefined>>();
  /** Two fetches at once would fight over the file that lists a shallow clone's edge. */
  #fetches: Promise<unknown> = Promise.resolve();

  /** The token is sent to `serverUrl` only, and only where a fetch has failed without it. */
  constructor(directory: string, access?: { serverUrl: string; token: string }) {
    this.#root = repositoryRoot(directory);
    this.#credentials = access && gitCredentials(access);
  }

  /** Undefined where the clone lacks it, or there is no clone. */
  async read(revision = "HEAD"): Promise<Commit | undefined> {
    // A shallow clone hides a commit's parents from all but its raw text.
    const text = await runGit(this.#root, ["cat-file", "--batch"], { input: `${revision}\n` }).catch(() => "");
    const [header = ""] = text.split("\n\n");
    const commit = /^(\w+) commit /.exec(header)?.[1];
    return commit ? { commit, parents: header.match(/(?<=^parent )\w+/gm) ?? [] } : undefined;
  }

  /** Fetches a commit if the clone lacks it. False if it cannot be had. */
  bring(commit: string): Promise<boolean> {
    return memo(this.#present, commit, async () => Boolean(await this.read(commit)) || this.#fetch([commit], 1));
  }

  /** The files in which HEAD differs from a commit. Undefined if that cannot be had. */
  async changedSince(commit: string): Promise<string[] | undefined> {
    if (!(await this.bring(commit))) return undefined;
    const names = await this.#git(["diff-tree", "-r", "-z", "--name-only", "--end-of-options", commit, "HEAD"]);
    return names.split("\0").filter(Boolean);
  }

  /** The branch's own commits after `start`, newest first. Undefined unless `start` proves to be an ancestor of `end`. */
  between(start: string, end: string): Promise<string[] | undefined> {
    const attempt = async (): Promise<string[]> => {
      await this.#git(["merge-base", "--is-ancestor", "--end-of-options", start, end]);
      const commits = await this.#git(["rev-list", "--first-parent", "--end-of-options", `${start}..${end}`]);
      return commits.split("\n").filter(Boolean);
    };
    return memo(this.#ranges, `${start} ${end}`, () =>
      attempt()
        .catch(() => this.#fetch([end], HISTORY_DEPTH).then(attempt))
        .catch(() => undefined),
    );
  }

  /** Merges two commits without touching the work tree. Undefined if they conflict, or cannot be had. */
  async merge(base: string, head: string): Promise<string | undefined> {
    const attempt = async (): Promise<string> => {
      const tree = await this.#git(["merge-tree", "--write-tree", base, head]);
      return this.#git([...IDENTITY, "commit-tree", "-p", base, "-p", head, "-m", "Test merge", tree]);
    };
    return attempt()
      .catch(() => this.#fetch([base, head], HISTORY_DEPTH).then(attempt))
      .catch(() => undefined);
  }

  /** Moves the work tree to a commit for as long as `use` runs. Files that earlier steps made or edited stay. */
  async at<Value>(commit: string, use: () => Promise<Value>): Promise<Value> {
    const start = await this.read();
    if (start?.commit === commit) return use();
    const short = commit.slice(0, 7);
    if (!start || !(await this.bring(commit))) {
      fail("no-commit", `The commit ${short} could not be fetched. Check that the token has \`contents: read\`.`);
    }
    const branch = await this.#git(["symbolic-ref", "--quiet", "--short", "HEAD"]).catch(() => undefined);
    await this.#git(["checkout", "--quiet", "--detach", commit, "--"]).catch((error) =>
      fail("no-commit", `The checkout could not be moved to ${short}. ${problemsOf(error)[0]?.message}`),
    );
    try {
      return await use();
    } finally {
      // A deploy's result matters more than where the work tree is left.
      await this.#git(["checkout", "--quiet", branch ?? start.commit, "--"]).catch(() => {});
    }
  }

  #git(args: string[], env: Record<string, string> = {}): Promise<string> {
    const signal = AbortSignal.timeout(GIT_TIMEOUT_MS);
    return runGit(this.#root, args, { env: { GIT_TERMINAL_PROMPT: "0", ...env }, signal });
  }

  #fetch(commits: string[], depth: number): Promise<boolean> {
    const fetch = async (): Promise<unknown> => {
      // A depth would cut the history of a full clone.
      const limit = (await this.#git(["rev-parse", "--is-shallow-repository"])) === "true" ? [`--depth=${depth}`] : [];
      const quick = ["--no-tags", "--no-recurse-submodules", "--no-auto-gc"];
      const args = ["fetch", ...quick, ...limit, "--end-of-options", "origin", ...commits];
      return this.#git(args).catch((error) =>
        this.#credentials ? this.#git(args, this.#credentials) : Promise.reject(error),
      );
    };
    const done = this.#fetches.then(fetch).then(
      () => true,
      () => false,
    );
    this.#fetches = done;
    return done;
  }
}
