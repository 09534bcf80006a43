import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lintWorkflows } from "../rig/actionlint.ts";
import { exec, root, tool } from "../rig/index.ts";

test("the workflows pass actionlint, with their inputs checked against action.yml", async () => {
  const workflows = globSync(["examples/workflows/*.yml", ".github/workflows/*.yml"], { cwd: root });
  expect(workflows).toContain("examples/workflows/deploy.yml");
  expect(await lintWorkflows(Object.fromEntries(workflows.map((name) => [name, readFileSync(join(root, name))])))).toBe(
    "",
  );
});

// Network namespaces are Linux's own.
test.runIf(process.platform === "linux")("the deploy workflow comments and deploys under act", async () => {
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", tool("node"), "under-act.ts"];
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  const output = await exec("unshare", [...asRoot, "--net", ...inside], { cwd: import.meta.dirname, env });
  const { comments, web, deployments } = JSON.parse(output);
  expect(comments).toEqual([expect.stringContaining("image: nginx:1.27.4")]);
  expect(web.status.availableReplicas).toBe(3);
  expect(deployments.map(({ statuses }) => statuses.at(-1).state)).toEqual(["success", "success"]);
});
