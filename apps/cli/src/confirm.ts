import type { RunRequest } from "@fairlead/core";
import { type Command, fail, type Result } from "@fairlead/model";
import { formatProblems, formatTerminal, plural } from "@fairlead/report";
import type { Progress } from "./progress.ts";
import { useColor } from "./terminal.ts";

async function ask(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    prompt
      .once("close", () => resolve(""))
      .once("SIGINT", () => resolve(""))
      .question(question, resolve);
  });
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Shows the plans and asks. Where nobody can answer, it refuses at once. */
export function confirmation(command: Command, progress: Progress): RunRequest["confirm"] {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    fail("not-confirmed", `${command} writes to clusters, and there is no terminal to ask on. Pass --yes to go ahead.`);
  }
  return (targets) => {
    progress.clear();
    const shown: Result = {
      command: targets.some(({ releases }) => releases) ? "releases" : "plan",
      errors: [],
      targets,
    };
    const style = { color: useColor(process.stderr) };
    process.stderr.write(`${[formatTerminal(shown, style), formatProblems(shown, style)].join("\n").trimEnd()}\n\n`);
    return ask(`Run ${command} on ${plural(targets.length, "target")}? [y/N] `);
  };
}
