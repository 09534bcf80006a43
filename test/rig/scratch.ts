import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { devNull, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { stringify } from "yaml";

/** Text and bytes are written as they are, an object as YAML, an array as YAML documents. Null removes the path. */
export type Files = Record<string, string | Uint8Array | object | null>;

export interface Scratch {
  directory: string;
  write(files: Files): void;
}

export interface ScratchRepository extends Scratch {
  /** Standard output, trimmed. */
  git(...args: string[]): string;
  /** Writes the files, commits everything, and returns the commit's hash. */
  commit(files?: Files, message?: string): string;
}

const SCRATCH_VARIABLE = "FAIRLEAD_TEST_SCRATCH";

/** Lets git commit whatever the developer's own settings are. */
export const gitEnv = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** The folder that holds every scratch folder. Child processes share it, and the process that made it removes it. */
export function scratchRoot(): string {
  const inherited = process.env[SCRATCH_VARIABLE];
  if (inherited) return inherited;
  const made = realpathSync(mkdtempSync(join(tmpdir(), "fairlead-scratch-")));
  process.env[SCRATCH_VARIABLE] = made;
  process.on("exit", () => rmSync(made, { recursive: true, force: true }));
  return made;
}

/** A temporary folder with these files. It is removed when the run ends. */
export function scratchProject(files: Files = {}): Scratch {
  const directory = mkdtempSync(join(scratchRoot(), "s"));
  const write = (more: Files): void => {
    for (const [name, content] of Object.entries(more)) {
      const path = join(directory, name);
      if (content === null) rmSync(path, { recursive: true });
      else {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, typeof content === "string" || content instanceof Uint8Array ? content : toYaml(content));
      }
    }
  };
  write(files);
  return { directory, write };
}

/** A temporary git repository whose `main` has one commit, of these files. */
export function scratchRepository(files: Files = {}): ScratchRepository {
  const { directory, write } = scratchProject();
  const git = (...args: string[]): string =>
    execFileSync("git", args, {
      cwd: directory,
      env: { ...process.env, ...gitEnv },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  const commit = (more: Files = {}, message = "Change the project"): string => {
    write(more);
    git("add", "--all");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  };
  git("init", "--quiet", "--initial-branch=main");
  commit(files, "Start the project");
  return { directory, write, git, commit };
}

/** The files under a folder, less git's own, with their names put under `prefix`. */
export function readFiles(folder: string, prefix = ""): Record<string, Buffer> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => !name.split("/").includes(".git") && statSync(join(folder, name)).isFile())
    .sort();
  return Object.fromEntries(names.map((name) => [join(prefix, name), readFileSync(join(folder, name))]));
}

function toYaml(content: object): string {
  // Version 1.1 quotes strings such as "on", which kubectl would read as booleans.
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return (Array.isArray(content) ? content : [content]).map((document) => stringify(document, options)).join("---\n");
}
