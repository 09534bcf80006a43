import { run } from "@fairlead/core";
import {
  type Command,
  hasChanges,
  hasFailed,
  problemsOf,
  type Result,
  stringifyJson,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { formatMermaid, formatProblems, formatTerminal, writeHtml } from "@fairlead/report";
import { confirmation } from "./confirm.ts";
import { type Invocation, parseCommandLine } from "./flags.ts";
import { runInit } from "./init.ts";
import { Progress } from "./progress.ts";
import { requestOf } from "./request.ts";
import { useColor } from "./terminal.ts";

const EXIT_FAILED = 1;
const EXIT_CHANGES = 2;

/** The first signal lets the run record its state and free its lock. A second one ends the process. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) process.once(name, () => controller.abort());
  return controller.signal;
}

async function execute(invocation: Invocation): Promise<Result> {
  const { command, flags } = invocation;
  const writing = WRITING_COMMANDS.includes(command);
  const progress = new Progress(process.stderr, writing || command === "trace");
  try {
    const confirm = writing && !flags.yes && !flags.dryRun ? confirmation(command, progress) : undefined;
    return await run({
      ...requestOf(invocation),
      signal: interruption(),
      confirm,
      onEvent: (event) => progress.show(event),
    });
  } finally {
    progress.clear();
  }
}

function report(result: Result, json: boolean, diffs: boolean, mermaid = false): void {
  const text = json
    ? stringifyJson(result, 2)
    : mermaid
      ? formatMermaid(result)
      : formatTerminal(result, { color: useColor(process.stdout), diffs });
  const problems = formatProblems(result, { color: useColor(process.stderr) });
  if (text) process.stdout.write(`${text.trimEnd()}\n`);
  if (problems) process.stderr.write(`${problems.trimEnd()}\n`);
}

async function main(argv: string[]): Promise<number> {
  let invocation: Invocation | undefined;
  let result: Result;
  try {
    const parsed = parseCommandLine(argv);
    if (parsed?.command === "init") await runInit(parsed.flags);
    if (!parsed || parsed.command === "init") return 0;
    invocation = parsed;
    result = await execute(invocation);
  } catch (error) {
    result = { command: invocation?.command ?? (argv[0] as Command), errors: problemsOf(error), targets: [] };
  }
  const page = invocation?.flags.html;
  if (page) await writeHtml(page, result).catch((error) => result.errors.push(...problemsOf(error)));
  // Whoever confirmed a plan has just read its diffs.
  const confirmed = WRITING_COMMANDS.includes(result.command) && !invocation?.flags.yes && !invocation?.flags.dryRun;
  report(result, invocation?.flags.json ?? argv.includes("--json"), !confirmed, invocation?.flags.mermaid);
  if (hasFailed(result)) return EXIT_FAILED;
  return invocation?.flags.detailedExitCode && hasChanges(result) ? EXIT_CHANGES : 0;
}

const streams = [process.stdout, process.stderr];
// A reader such as `head` may close the pipe early, which must not stop a release halfway.
for (const stream of streams) stream.on("error", () => {});
const code = await main(process.argv.slice(2));
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write("", flushed))));
// Left to end by itself, Node first takes its heap apart, which a small plan would notice.
process.exit(code);
