import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { getInput, info, setOutput } from "@actions/core";
import type { Host } from "@fairlead/github";
import { hasChanges, stringifyJson } from "@fairlead/model";
import { formatProblems, formatTerminal, writeHtml } from "@fairlead/report";
import { workspace } from "./inputs.ts";
import { matrixOf } from "./matrix.ts";

/** Writes the log, the outputs and the job summary. */
export const publish: Host["publish"] = async (result, summary, warnings) => {
  info(formatTerminal(result, { color: false }) + formatProblems(result, { color: false }));
  const folder = await mkdtemp(join(process.env.RUNNER_TEMP ?? tmpdir(), "fairlead-"));
  const file = join(folder, "result.json");
  await writeFile(file, stringifyJson(result, 2));
  setOutput("changed", hasChanges(result));
  setOutput("result-file", file);
  setOutput("matrix", matrixOf(result, getInput("path") || "."));
  // The file is this step's alone. Two summaries together could pass 1 MiB, and the runner would drop both.
  if (process.env.GITHUB_STEP_SUMMARY) await writeFile(process.env.GITHUB_STEP_SUMMARY, `${summary}\n`);
  const page = getInput("html");
  if (!page) return;
  // A page that cannot be written must not hide what was deployed.
  await writeHtml(resolve(workspace(), page), result, warnings).catch((error: Error) => {
    info(error.message);
    process.exitCode = 1;
  });
};
