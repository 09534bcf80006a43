import { readFileSync } from "node:fs";
import { join } from "node:path";
import { start } from "./process.ts";
import { scratchRepository } from "./scratch.ts";
import { root, tool } from "./tools.ts";

/** What actionlint finds in these workflows, with the Action's inputs checked against action.yml. Empty if nothing. */
export async function lintWorkflows(workflows: Record<string, string | Buffer>): Promise<string> {
  // actionlint reads the manifest of a local action only.
  const local = Object.entries(workflows).map(([name, text]) => [
    `.github/workflows/${name.replaceAll("/", "-")}`,
    String(text).replaceAll("your-org/fairlead@v0", "./"),
  ]);
  const { directory } = scratchRepository({
    ...Object.fromEntries(local),
    "action.yml": readFileSync(join(root, "action.yml")),
    "actions/fairlead/dist/main.mjs": "",
  });
  const { code, stdout, stderr } = await start(tool("actionlint"), [], { cwd: directory }).done;
  return code === 0 ? stdout : `actionlint exited with ${code}\n${stdout}${stderr}`;
}
