import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { runProgram, withTemporaryFolder } from "./process.ts";

const node = (script, options) => runProgram(process.execPath, ["-e", script], options);

test("arguments reach the program as they are", async () => {
  expect(await runProgram("echo", ["$HOME; `id`"])).toBe("$HOME; `id`\n");
});

test("a failure has the exit code and standard error", async () => {
  await expect(node("console.error('broken'); process.exit(3)")).rejects.toThrow("(exit code 3): broken");
});

test("a missing program says how to install it", async () => {
  await expect(runProgram("no-such-tool", [], { installHint: "Get it." })).rejects.toThrow("not found. Get it.");
});

test("endless output is refused", async () => {
  await expect(runProgram("yes", [])).rejects.toThrow("64 MiB");
});

test("an abort ends the program", async () => {
  await expect(node("setInterval(() => {}, 1000)", { signal: AbortSignal.timeout(50) })).rejects.toThrow("timeout");
});

test("a temporary folder does not outlive a killed process", async () => {
  const script = `import("${import.meta.resolve("./process.ts")}").then(({ withTemporaryFolder }) =>
    withTemporaryFolder(async (folder) => {
      fs.writeFileSync(folder + "/values.yaml", "password: marker");
      fs.writeSync(1, folder);
      process.kill(process.pid, "SIGKILL");
    }))`;
  const { stdout: folder } = await node(script, {}).catch((error) => error);
  expect(folder).toContain("fairlead-");
  await expect.poll(() => existsSync(folder), { timeout: 20_000 }).toBe(false);
});

test("a temporary folder outlives the others that were lent beside it", async () => {
  const folders = await withTemporaryFolder(async (outer) => {
    const inner = await withTemporaryFolder(async (folder) => folder);
    expect([outer, inner].map(existsSync)).toEqual([true, false]);
    return [outer, inner];
  });
  expect(folders.some(existsSync)).toBe(false);
});
