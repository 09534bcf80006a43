import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseCommandLine } from "../../apps/cli/src/flags.ts";
import { requestOf } from "../../apps/cli/src/request.ts";
import manifest from "../../package.json" with { type: "json" };
import { exec, root, scratchProject, tool } from "../rig/index.ts";

/** Bash reads the script, but finds no program to run, and reports each command line in its place. */
async function commandLinesOf(script) {
  const { directory } = scratchProject({ calls: "" });
  const prelude = `PATH=/nonexistent; command_not_found_handle() { printf '%s\\n' "$(printf '%s\\037' "$@")" >> ~/calls; echo word; }`;
  const env = { HOME: directory, NAME: "registry.example/web", REF: "registry.example/web:2" };
  await exec("bash", ["-euc", `${prelude}\n${script}`], { cwd: directory, env });
  const lines = readFileSync(join(directory, "calls"), "utf8").split("\n").slice(0, -1);
  return lines.map((line) => line.split("\x1f").slice(0, -1));
}

function checkFairlead(args) {
  const { command, flags } = parseCommandLine(args) ?? {};
  if (!command || command === "init") return;
  // The files that these name are the reader's own.
  const files = { promote: undefined, expect: undefined, desiredSpec: undefined, fixedImagesFile: undefined };
  requestOf({ command, flags: { ...flags, ...files } });
}

function checkNpm([command, script]) {
  if (command === "run") expect(Object.keys(manifest.scripts)).toContain(script);
  else expect(["ci", "install", "pack", "test", "version"]).toContain(command);
}

const unchecked = () => {};

const PROGRAMS = {
  fairlead: checkFairlead,
  npm: checkNpm,
  // It refuses an unknown command or flag before it gives help.
  kubectl: (args) => exec(tool("kubectl"), [...args, "--help"]),
  docker: (args) => expect(existsSync(join(root, args[args.indexOf("-f") + 1]))).toBe(true),
  base64: unchecked,
  gunzip: unchecked,
  tail: unchecked,
};

export async function checkShell(script) {
  const lines = await commandLinesOf(script);
  for (const [program, ...args] of new Map(lines.map((line) => [line.join(" "), line])).values()) {
    expect(Object.keys(PROGRAMS), "programs that test/docs/shell.ts knows").toContain(program);
    await PROGRAMS[program](args);
  }
}
