import { mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import type { Writable } from "node:stream";
import { digest } from "./id.ts";
import { once } from "./memo.ts";
import { FairleadError, fail, problem } from "./problem.ts";
import { decodeText, MAX_TEXT_BYTES } from "./text.ts";

const MAX_ERROR_CHARACTERS = 8000;
/** Kills the program once descriptor 4 closes, which the system sees to even after a SIGKILL. */
const TETHER =
  'exec 5<&0; "$@" <&5 4<&- 5<&- & p=$!; { read _; kill -9 $p; } <&4 >/dev/null 2>&1 & w=$!; wait $p; s=$?; kill $w 2>/dev/null; exit $s';

export interface Tether {
  /** What the program and its children can read from descriptor 3. */
  input?: string;
}

export interface ProgramOptions {
  cwd?: string;
  /** Added to this process's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  input?: string;
  signal?: AbortSignal;
  /** With this, it is killed when this process ends in any way. That needs `sh`. */
  tether?: Tether;
  /** A sentence that says how to install the program. */
  installHint?: string;
}

/** A program ran and failed. Its code is `program-failed`. */
export class ProgramError extends FairleadError {
  readonly exitCode: number | undefined;
  readonly stderr: string;
  readonly stdout: string;

  constructor(command: string, ending: number | string, stderr: string, stdout = "") {
    // Cut at a line's end, so that no value is left half shown and beyond a masker's reach.
    const shown =
      stderr.length > MAX_ERROR_CHARACTERS ? stderr.slice(-MAX_ERROR_CHARACTERS).replace(/^.*/, "…") : stderr;
    const how = typeof ending === "number" ? `exit code ${ending}` : ending;
    super(problem("program-failed", `${command} failed (${how})${shown ? `: ${shown}` : "."}`));
    this.exitCode = typeof ending === "number" ? ending : undefined;
    this.stderr = shown;
    this.stdout = stdout;
  }
}

/** Runs a program with no shell and returns its standard output. An abort kills it and throws the signal's reason. */
export async function runProgram(command: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const { cwd, env, input, signal, tether, installHint = "Install it, or add its folder to PATH." } = options;
  const { spawn } = await import("node:child_process");
  signal?.throwIfAborted();
  if ([command, ...args].some((word) => word.includes("\0"))) fail("program-failed", "An argument holds a NUL byte.");
  const [program, words] = tether ? ["sh", ["-c", TETHER, "sh", command, ...args]] : [command, args];
  const stdio = Array<"pipe">(tether ? 5 : 3).fill("pipe");
  const child = spawn(program, words, { cwd, env: { ...process.env, ...env }, stdio, windowsHide: true });
  const [side, leash] = child.stdio.slice(3) as Writable[];
  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  let size = 0;
  const stop = (): void => {
    if (leash) return void leash.destroy();
    child.kill("SIGKILL");
    // Its own children may hold the pipes open.
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const collect = (into: Buffer[]) => (chunk: Buffer) => {
    size += chunk.length;
    if (size > MAX_TEXT_BYTES) stop();
    else into.push(chunk);
  };
  child.stdout.on("data", collect(stdout));
  child.stderr.on("data", collect(stderr));
  // A program may exit without reading its input; its exit code tells the rest.
  for (const stream of [child.stdin, side, leash]) stream?.on("error", () => {});
  child.stdin.end(input);
  side?.end(tether?.input);
  signal?.addEventListener("abort", stop);
  const ending = await new Promise<number | string | NodeJS.ErrnoException>((resolve) => {
    child.on("error", resolve).on("close", (code, killedBy) => resolve(code ?? String(killedBy)));
  });
  signal?.removeEventListener("abort", stop);
  signal?.throwIfAborted();
  if (typeof ending === "object") {
    if (ending.code === "ENOENT") fail("program-missing", `The program ${command} was not found. ${installHint}`);
    fail("program-failed", `The program ${command} could not be started (${ending.code}).`);
  }
  if (size > MAX_TEXT_BYTES) fail("too-large", `${command} printed more than the limit of 64 MiB.`);
  if (ending !== 0)
    throw new ProgramError(command, ending, Buffer.concat(stderr).toString().trim(), Buffer.concat(stdout).toString());
  return decodeText(Buffer.concat(stdout), `the output of ${command}`);
}

/** Its input ends when this process does, however that ends. A program that still writes there gets a moment. */
const JANITOR = 'read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }';

interface Scratch {
  root: string;
  remove(): void;
}

function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
}

/** Whether another process of this user's has this id. In a container, each start has the id of the last. */
export function isOtherProcess(pid: number): boolean {
  try {
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Process ids mean something on one host only, and containers may share a temporary folder. */
const scratchPrefix = once(() => `fairlead-${digest(hostname()).slice(0, 6)}-`);

/** A janitor dies with its container or machine, so the next process there does its work. */
const sweep = once(() => {
  for (const name of readdirSync(tmpdir()).filter((entry) => entry.startsWith(scratchPrefix()))) {
    const pid = Number.parseInt(name.slice(scratchPrefix().length), 10);
    try {
      if (!isOtherProcess(pid)) removeFolder(`${tmpdir()}/${name}`);
    } catch {
      // It is another user's.
    }
  }
});

async function openScratch(): Promise<Scratch> {
  const { spawn } = await import("node:child_process");
  sweep();
  const root = realpathSync(mkdtempSync(`${tmpdir()}/${scratchPrefix()}${process.pid}-`));
  const janitor = spawn("sh", ["-c", JANITOR, root], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  // Where there is no `sh`, only a kill leaves the folder behind.
  janitor.on("error", () => {}).unref();
  return {
    root,
    remove() {
      try {
        removeFolder(root);
      } finally {
        janitor.stdin?.destroy();
      }
    },
  };
}

/** Folders that are in use at the same time share one janitor. */
let shared: { opening: Promise<Scratch>; users: number } | undefined;

/** Lends a private folder for as long as `use` runs. It may hold secrets, so it goes even if this process is killed. */
export async function withTemporaryFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  shared ??= { opening: openScratch(), users: 0 };
  const scratch = shared;
  scratch.users++;
  let folder: string | undefined;
  try {
    folder = mkdtempSync(`${(await scratch.opening).root}/`);
    return await use(folder);
  } finally {
    if (--scratch.users === 0) {
      shared = undefined;
      (await scratch.opening).remove();
    } else if (folder) removeFolder(folder);
  }
}
