import { resolve } from "node:path";
import { loadInit } from "@fairlead/core";
import { type Problem, stringifyJson } from "@fairlead/model";
import { formatProblems } from "@fairlead/report";
import type { Flags } from "./flags.ts";

const NEXT_STEPS = `
Next:
  1. Check the targets in fairlead.yaml, and run \`fairlead plan\`.
  2. In the workflows, set \`uses:\` to where you publish the Action.
  3. Store a kubeconfig as the secret KUBECONFIG. \`fairlead init --rbac\` prints identities for it.
`;

function print(flags: Flags, outcome: { warnings: Problem[] }, text: string): void {
  process.stdout.write(flags.json ? `${stringifyJson({ errors: [], targets: [], ...outcome }, 2)}\n` : text);
  const problems = formatProblems({ command: "render", errors: outcome.warnings, targets: [] }, { color: false });
  if (problems) process.stderr.write(`The projects do not render yet:\n${problems.trimEnd()}\n`);
}

export async function runInit(flags: Flags): Promise<void> {
  const { init, initRbac } = await loadInit();
  const directory = resolve(flags.directory);
  if (flags.rbac) {
    const outcome = await initRbac(directory);
    return print(flags, outcome, outcome.manifests);
  }
  const outcome = await init(directory);
  const lines = [
    ...outcome.written.map((file) => `Wrote ${file}\n`),
    ...outcome.kept.map((file) => `Kept ${file} as it is\n`),
  ];
  print(flags, outcome, lines.join("") + NEXT_STEPS);
}
