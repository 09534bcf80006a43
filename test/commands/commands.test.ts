import { join } from "node:path";
import { expect, test } from "vitest";
import { exec, root, scratchProject, sharedCluster, tool } from "../rig/index.ts";
import { prove } from "./proof.ts";

const run = (script, ...args) =>
  exec(tool("node"), [join(import.meta.dirname, script), ...args], {
    cwd: root,
    env: { INIT_CWD: root, NO_COLOR: "1" },
  });

test("the demo shows the comment, the apply and the releases", async () => {
  const output = await run("demo.ts");
  expect(output).toMatch(/^shop +web +3\/3/m);
  expect(output).toMatch(/^│ \+ +(- )?image: nginx:1\.28\.0$/m);
  expect(output.split("fairlead releases")[1].match(/succeeded/g).length).toBeGreaterThanOrEqual(4);
});

test("prove passes a chart", async () => {
  const output = await run("prove.ts", "examples/shop/charts/cache");
  expect(output).toContain("kubectl finds all 2 objects");
  expect(output).toContain("shows as a one-line diff");
});

test("prove passes a kustomization that never becomes ready, if told not to wait", async () => {
  const passed = await Array.fromAsync(prove(sharedCluster(), join(root, "examples/shop/web/base"), { wait: false }));
  expect(passed.at(0)).toContain("kustomize step");
  expect(passed.at(-1)).toContain("nginx:1.27.4-edited");
});

test("prove fails a chart that never settles", async () => {
  const earlier = 'dig "data" "a" "" (lookup "v1" "ConfigMap" .Release.Namespace "a")';
  const { directory } = scratchProject({
    "Chart.yaml": { apiVersion: "v2", name: "random", version: "1.0.0" },
    "templates/map.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\ndata: { a: x{{ ${earlier} }} }\n`,
  });
  await expect(Array.fromAsync(prove(sharedCluster(), directory, { wait: true }))).rejects.toThrow(
    /second plan .* is not empty/,
  );
});
