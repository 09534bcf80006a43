import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { GitCheckout, gitCredentials } from "@fairlead/github";
import { digest, fail, runGit, withTemporaryFolder } from "@fairlead/model";
import type { Environment } from "../config/environment.ts";
import type { GitRef, SourceRef } from "../config/schema.ts";
import type { GitHubApp } from "../github/app.ts";
import { type Snapshot, snapshotOf } from "./bucket.ts";

const FETCH_TIMEOUT_MS = 10 * 60_000;

/** A job's own copy of a source. */
export interface Copy {
  root: string;
  checkout: GitCheckout;
  revision: string;
  /** Of the commit. */
  message: string;
}

/** Keeps a bare git repository for each source, a bucket too, so that a revision is always a commit. */
export class Sources {
  readonly #environment: Environment;
  readonly #github: GitHubApp;
  readonly #turns = new Map<string, Promise<unknown>>();
  readonly #snapshots = new Map<string, Snapshot>();

  constructor(environment: Environment, github: GitHubApp) {
    this.#environment = environment;
    this.#github = github;
  }

  /** Fetches, and returns the newest revision. One at a time for each source. */
  update(ref: SourceRef, cancelled: AbortSignal): Promise<string> {
    const mirror = this.#mirrorOf(ref);
    const fetch = async (): Promise<string> => {
      const signal = AbortSignal.any([cancelled, AbortSignal.timeout(FETCH_TIMEOUT_MS)]);
      await mkdir(mirror, { recursive: true, mode: 0o700 });
      // Left by a git that was killed, they would block every later one.
      for (const file of ["config", "HEAD", "refs/heads/source"])
        await rm(join(mirror, `${file}.lock`), { force: true });
      await runGit(mirror, ["init", "--quiet", "--bare", "--template="]);
      if (ref.kind === "GitRepository") return this.#fetchBranch(ref, mirror, signal);
      const snapshot = await snapshotOf(ref, mirror, this.#snapshots.get(mirror), this.#environment.variables, signal);
      this.#snapshots.set(mirror, snapshot);
      return snapshot.commit;
    };
    const done = (this.#turns.get(mirror) ?? Promise.resolve()).then(fetch, fetch);
    this.#turns.set(mirror, done);
    return done;
  }

  /** Lends a clone at a revision that `update` has fetched. It holds no credential. */
  lend<Value>(ref: SourceRef, revision: string, use: (copy: Copy) => Promise<Value>): Promise<Value> {
    return withTemporaryFolder(async (root) => {
      await runGit(root, ["clone", "--quiet", "--shared", "--no-checkout", "--template=", this.#mirrorOf(ref), "."]);
      const isGit = ref.kind === "GitRepository";
      if (isGit) await runGit(root, ["remote", "set-url", "origin", "--", this.#addressOf(ref)]);
      const checkout = new GitCheckout(root, isGit ? await this.#accessTo(ref) : undefined);
      if (!(await checkout.bring(revision))) {
        fail("no-commit", `The revision ${revision.slice(0, 7)} of ${ref.name} is no longer to be had.`);
      }
      await runGit(root, ["checkout", "--quiet", "--detach", revision, "--"]);
      return use({ root, checkout, revision, message: await runGit(root, ["log", "-1", "--format=%B"]) });
    });
  }

  async #fetchBranch(ref: GitRef, mirror: string, signal: AbortSignal): Promise<string> {
    const env = { GIT_TERMINAL_PROMPT: "0", ...gitCredentials(await this.#accessTo(ref)) };
    const refspec = `+refs/heads/${ref.branch}:refs/heads/source`;
    await runGit(mirror, ["fetch", "--quiet", "--no-tags", "--", this.#addressOf(ref), refspec], { env, signal });
    return runGit(mirror, ["rev-parse", "refs/heads/source"]);
  }

  async #accessTo({ name }: GitRef): Promise<{ serverUrl: string; token: string }> {
    return { serverUrl: this.#github.serverUrl, token: (await this.#github.grant(name)).token };
  }

  #addressOf({ url, name }: GitRef): string {
    return url ?? `${this.#github.serverUrl}/${name}.git`;
  }

  #mirrorOf(ref: SourceRef): string {
    return join(this.#environment.dataDirectory, "sources", digest(JSON.stringify(ref)));
  }
}
