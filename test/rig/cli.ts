import { devNull } from "node:os";
import { join } from "node:path";
import type { Result } from "@fairlead/model";
import { type Exit, type ProcessOptions, type Running, start } from "./process.ts";
import { shortRunFlags } from "./thrift.ts";
import { root, tool } from "./tools.ts";

export const builtCli = join(root, "apps/cli/dist/fairlead.mjs");

export interface CliOptions extends ProcessOptions {
  /** A path. Without it the CLI has no cluster, so that no test can reach the developer's own. */
  kubeconfig?: string;
  /** What to run in place of the built CLI under Node 24, such as `[tool("bun"), builtCli]`. */
  command?: [program: string, ...args: string[]];
}

export interface CliExit extends Exit {
  /** Standard output, parsed. For runs with `--json`. */
  readonly json: Result;
}

/** Starts the built CLI, for tests that signal it or act while it runs. */
export function spawnFairlead(args: string[], options: CliOptions = {}): Running<CliExit> {
  const [program, ...first] = options.command ?? [tool("node"), ...shortRunFlags, builtCli];
  const env = { KUBECONFIG: options.kubeconfig ?? devNull, FORCE_COLOR: undefined, ...options.env };
  const running = start(program, [...first, ...args], { ...options, env });
  const withJson = (exit: Exit): CliExit =>
    // Not enumerable, so that a matcher which walks the result does not parse plain text.
    Object.defineProperty(exit, "json", { get: () => parse(exit) }) as CliExit;
  return { ...running, done: running.done.then(withJson) };
}

/** Runs the built CLI to its end. `npm test` builds it first; plain `vitest` does not. */
export function fairlead(args: string[], options?: CliOptions): Promise<CliExit> {
  return spawnFairlead(args, options).done;
}

function parse({ code, stdout, stderr }: Exit): Result {
  try {
    return JSON.parse(stdout);
  } catch {
    throw new Error(`fairlead exited with ${code} and printed no JSON document\n${stderr}${stdout}`);
  }
}
