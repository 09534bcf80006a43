import { type ChildProcess, spawn } from "node:child_process";
import { toolEnv } from "./tools.ts";

export interface ProcessOptions {
  cwd?: string;
  /** Added to this process's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  input?: string;
}

export interface Exit {
  /** Null when a signal ended the process. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running<T = Exit> {
  child: ChildProcess;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
  done: Promise<T>;
}

/** Starts a program with the pinned tools on its PATH. */
export function start(program: string, args: string[], { cwd, env, input }: ProcessOptions = {}): Running {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...toolEnv(), ...env } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      output[stream] += text;
    });
  }
  // A program may exit without reading its input; its exit code tells the story.
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise<Exit>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
  });
  return { child, output, done };
}

/** Runs a program and returns its standard output. Any exit code but 0 is an error. */
export async function exec(program: string, args: string[], options?: ProcessOptions): Promise<string> {
  const { code, stdout, stderr } = await start(program, args, options).done;
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited with ${code}\n${stderr}${stdout}`);
  return stdout;
}
