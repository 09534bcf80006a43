import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { FairleadError, fail } from "./problem.ts";
import { ProgramError, type ProgramOptions, runProgram, withTemporaryFolder } from "./process.ts";

/** The nearest folder at or above `directory` that holds `.git`. */
export function findRepository(directory: string): string | undefined {
  for (let folder = resolve(directory); ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}

export function repositoryRoot(directory: string): string {
  return findRepository(directory) ?? resolve(directory);
}

export async function runGit(root: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const installHint = "Install it from https://git-scm.com/downloads.";
  return (await runProgram("git", args, { cwd: root, installHint, ...options })).trim();
}

function resolveCommit(root: string, ref: string): Promise<string> {
  return runGit(root, ["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`]);
}

/** Undefined outside a repository, before its first commit, and where git is not installed. */
export async function headCommit(root: string): Promise<string | undefined> {
  if (!findRepository(root)) return undefined;
  try {
    return await resolveCommit(root, "HEAD");
  } catch (error) {
    if (error instanceof FairleadError) return undefined;
    throw error;
  }
}

async function requireCommit(root: string, ref: string): Promise<string> {
  const name = JSON.stringify(ref);
  if (!findRepository(root))
    fail("no-repository", `${root} is not in a git repository, so it has no revision ${name}.`);
  try {
    return await resolveCommit(root, ref);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    if ((await runGit(root, ["rev-parse", "--is-shallow-repository"])) === "true") {
      const remedy = "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`.";
      fail("shallow-clone", `The revision ${name} is not in this shallow clone. ${remedy}`);
    }
    return fail("unknown-revision", `This repository has no revision ${name}. Check its name, or fetch it.`);
  }
}

const WORK_TREE_NOTE = ".git/fairlead-work-tree";

/** The work tree that `withCheckout` made this copy from. Undefined for any other folder. */
export function workTreeOf(copy: string): string | undefined {
  const note = join(copy, WORK_TREE_NOTE);
  return existsSync(note) ? readFileSync(note, "utf8") : undefined;
}

/** Lends a copy of one revision's files. The repository, its index and its work tree are left alone. */
export async function withCheckout<T>(root: string, ref: string, use: (root: string) => Promise<T>): Promise<T> {
  const commit = await requireCommit(root, ref);
  return withTemporaryFolder(async (folder) => {
    const copy = join(folder, "checkout");
    // The empty .git marks the copy as a checkout, which rendering may not leave.
    mkdirSync(join(copy, ".git"), { recursive: true });
    writeFileSync(join(copy, WORK_TREE_NOTE), realpathSync(root));
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    await runGit(root, ["read-tree", "--no-sparse-checkout", commit], { env });
    await runGit(root, ["checkout-index", "--all", `--prefix=${copy}/`], { env });
    return use(copy);
  });
}
