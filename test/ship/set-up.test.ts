import { chmodSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { exec, root, scratchProject, start } from "../rig/index.ts";

/** A checkout on a machine that has only a shell's basics, and these programs, which log how they are called. */
async function machine(programs) {
  const { directory, write } = scratchProject({
    "scripts/with-tools.sh": readFileSync(join(root, "scripts/with-tools.sh")),
    "environment.yml": "a",
    "environment.oldest.yml": "b",
    "package-lock.json": "{}",
  });
  const bin = join(directory, "bin");
  mkdirSync(bin);
  for (const name of ["bash", "cat", "cmp", "cp", "dirname", "mkdir", "rm", "true"]) {
    symlinkSync((await exec("which", [name])).trim(), join(bin, name));
  }
  for (const [name, script] of Object.entries(programs)) {
    write({ [`bin/${name}`]: `#!/bin/sh\necho "called ${name} $1" >&2\n${script}\n` });
    chmodSync(join(bin, name), 0o755);
  }
  const env = { PATH: bin, FAIRLEAD_TOOLS: "", FAIRLEAD_OLDEST_TOOLS: "", MAMBA_EXE: "", CONDA_EXE: "" };
  return { write, run: () => start("bash", ["scripts/with-tools.sh", "true"], { cwd: directory, env }).done };
}

test("without a conda client, the set-up says what to install", async () => {
  const { run } = await machine({});
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("Install micromamba") });
});

test("the set-up repeats only what is out of date", async () => {
  const { run, write } = await machine({
    conda: 'mkdir -p "$6"',
    npm: '[ "$1" != ci ] || { mkdir node_modules && : >node_modules/.package-lock.json; }',
  });
  const calls = async () => (await run()).stderr.match(/(?<=^called ).*/gm);
  expect(await calls()).toEqual(["conda env", "conda env", "npm ci", "npm run"]);
  expect(await calls()).toEqual(["npm run"]);
  write({ "environment.yml": "changed" });
  expect(await calls()).toEqual(["conda env", "npm run"]);
});
