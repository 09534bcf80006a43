import { spawn } from "node:child_process";
import { once } from "node:events";
import type { ProcessOptions } from "./process.ts";

/** Runs a shell command on a pseudo-terminal, and types what `answer` gives once it asks. */
export async function runOnTerminal(
  command: string,
  { cwd, env }: ProcessOptions,
  answer: () => string | Promise<string>,
): Promise<{ code: number; screen: string }> {
  const child = spawn("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
    cwd,
    env: { ...process.env, TERM: "xterm", NO_COLOR: undefined, FORCE_COLOR: undefined, ...env },
  });
  let screen = "";
  child.stdout.setEncoding("utf8").on("data", async (text) => {
    const asked = screen.includes("[y/N]");
    screen += text;
    if (!asked && screen.includes("[y/N]")) child.stdin.write(`${await answer()}\n`);
  });
  const [code] = await once(child, "close");
  return { code, screen };
}
