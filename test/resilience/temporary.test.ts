import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fairlead, scratchProject, scratchRepository, spawnFairlead } from "../rig/index.ts";
import { until } from "./stage.ts";

test("what a run left when it died with all its children is removed by the next, and a live run's is not", async () => {
  const running = (command: string[]) => ({
    "fairlead.yaml": { name: "shop", targets: { main: {} }, steps: [{ name: "all", command }] },
  });
  const [slow, quick] = [
    scratchRepository(running(["sh", "-c", "touch started; exec sleep 60"])),
    scratchRepository(running(["true"])),
  ];
  const env = { TMPDIR: scratchProject().directory };
  const folders = () => readdirSync(env.TMPDIR).filter((name) => name.startsWith("fairlead-"));
  const args = ["plan", "--offline", "--base", "HEAD"];
  const { child, done } = spawnFairlead(args, { cwd: slow.directory, env });
  const children = () => readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").match(/\d+/g) ?? [];
  await until(() => existsSync(join(slow.directory, "started")));
  await fairlead(args, { cwd: quick.directory, env });

  // As a container ends: nothing is left to clean up.
  child.kill("SIGSTOP");
  for (const pid of children()) process.kill(Number(pid), "SIGKILL");
  child.kill("SIGKILL");
  await done;
  expect(folders()).toHaveLength(1);
  await fairlead(args, { cwd: quick.directory, env });
  expect(folders()).toEqual([]);
});
