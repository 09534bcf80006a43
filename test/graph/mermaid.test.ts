import { fileURLToPath } from "node:url";
import { formatMarkdown } from "@fairlead/report";
import { afterAll, beforeAll, expect, test } from "vitest";
import { configMap, project } from "../rig/index.ts";
import { data, useLocalProviders } from "../terraform/infra.ts";
import { launchBrowser } from "../worker/browser.ts";

beforeAll(useLocalProviders);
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

test("the comment draws a Terraform step that has never been applied", async () => {
  const files = {
    "infra/main.tf": `${data("net", 'for_each = toset(["a.b"])')}${data("last", "depends_on = [module.db]")}
      module "db" {
        source = "./db"
        net = terraform_data.net["a.b"].id
      }
      ${data("dns", "input = module.db.host")}
      output "name" { value = terraform_data.dns.id }`,
    "infra/db/main.tf": `variable "net" {}\n${data("main", "input = var.net")}${data("spare")}output "host" { value = terraform_data.main.id }`,
  };
  const steps = [
    { name: "all", manifests: "k8s" },
    { name: "infra", terraform: { path: "infra" } },
  ];
  const shop = project([configMap("a", { name: "output://infra/name" })], { config: { steps }, files });
  const { json } = await shop.cli(["plan", "--json"]);
  const [, chart] = /```mermaid\n([^`]*)```/.exec(formatMarkdown(json, { maxBytes: 60_000, rest: "the log" }));
  const { arrows } = await drawn(chart);
  expect(arrows.map((arrow) => arrow.replace(/terraform_data\.?|-create/g, "")).sort()).toEqual([
    "ConfigMapa > Configurationinfra",
    "Configurationinfra > dns",
    "Configurationinfra > last",
    "dns > module.db.main",
    "last > module.db.main",
    "last > module.db.spare",
    'module.db.main > net["a.b"]',
  ]);
});
