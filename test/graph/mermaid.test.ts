import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { configMap, project } from "../rig/index.ts";
import { launchBrowser } from "../worker/browser.ts";

const browser = await launchBrowser();
afterAll(() => browser.close());
const page = await browser.newPage();
await page.addScriptTag({ path: fileURLToPath(import.meta.resolve("mermaid/dist/mermaid.min.js")) });

/** What Mermaid draws of a chart: the text of each box without its spaces, and each arrow as `from > to`. */
function drawn(chart: string) {
  return page.evaluate(async (text) => {
    const { mermaid, document } = globalThis;
    document.body.innerHTML = (await mermaid.render(`chart${Date.now()}`, text)).svg;
    const all = (selector) => [...document.querySelectorAll(selector)];
    // A long label is broken into lines.
    const textOf = (node) =>
      [...node.querySelectorAll("text, tspan")]
        .map((part) => (part.children.length ? "" : part.textContent))
        .join("")
        .replaceAll(" ", "");
    const boxes = new Map(all(".node").map((node) => [node.dataset.id, textOf(node)]));
    const arrows = all(".flowchart-link").map(({ dataset }) => dataset.id.split("_"));
    return {
      boxes: [...boxes.values()].sort(),
      arrows: arrows.map(([, from, to]) => `${boxes.get(from)} > ${boxes.get(to)}`).sort(),
    };
  }, chart);
}

test("Mermaid draws every name as it is written", async () => {
  const names = [
    'a"]-->b<i>',
    "end",
    "`**x**` _y_",
    "$$x$$ &amp; #35;",
    "fa:fa-car",
    "é中😀",
    "a\\nb; click n0",
    "www.a.example",
  ];
  const role = (name) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name } });
  const steps = [
    { name: "all", manifests: "k8s" },
    { name: "late", manifests: "late", dependsOn: ["all"] },
  ];
  const shop = project(names.map(role), { config: { steps }, files: { "late/a.yaml": configMap("late") } });
  const { boxes, arrows } = await drawn((await shop.cli(["graph", "--offline", "--mermaid"])).stdout);
  const roles = names.map((name) => `Role${name.replaceAll(" ", "")}`).sort();
  expect(boxes).toEqual(["ConfigMaplate", ...roles]);
  expect(arrows).toEqual(roles.map((label) => `ConfigMaplate > ${label}`));
});
