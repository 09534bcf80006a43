import { describe, expect, test } from "vitest";
import { builtCli, chart, fairlead, tool } from "../rig/index.ts";
import { checkout, configMap, render } from "./rendering.ts";

const HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n";
const holding = (text) => checkout([{ name: "all", manifests: "all.yaml", template: true }], { "all.yaml": text });
const doubled = (first, twice, times = 40) =>
  `cel.bind(a, ${first}, ${`cel.bind(a, ${twice}, `.repeat(times)}a${")".repeat(times + 1)}`;
const aliases = Array.from({ length: 60 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]\n`).join("");

async function refuses(cwd, limit) {
  const env = { NODE_OPTIONS: "--max-old-space-size=128" };
  // Without the rig's own heap settings, which would give it more room.
  const command = [tool("node"), builtCli];
  const { code, stderr, stdout } = await fairlead(["render", "--offline"], { cwd, env, command });
  expect([code, stderr + stdout]).toEqual([1, expect.stringContaining(limit)]);
}

describe.concurrent("with 128 MiB of heap, the CLI refuses", () => {
  test.for([
    ["dense YAML", () => `${HEAD}data: [${"a,".repeat(5_000_000)}]`, "limit of 2000000 lines"],
    ["dense JSON", () => `{"items": [${"{},".repeat(5_000_000)}{}]}`, "limit of 2000000 lines"],
    ["deep nesting", () => `${HEAD}data: ${"[".repeat(100_000)}`, "maxDepth (200)"],
    ["aliases that multiply", () => `${HEAD}a0: &a0 [1]\n${aliases}`, "over 1000000 values"],
    ["a list that doubles", () => `${HEAD}data: "\${{ ${doubled("[1]", "a + a")} }}"`, "limit of 1000000 values"],
    ["an endless expression", () => `${HEAD}data: '\${{ ${'\\"'.repeat(1_000_000)}'`, "limit of 10000 characters"],
  ])("%s", ([, text, limit]) => refuses(holding(text()), limit));

  const bomb = `${HEAD}a0: &a0 [1]\n${aliases}`;
  const large = Array.from({ length: 500 }, (_, at) => `  k${at}: "\${{ ${doubled("'a'", "a + a", 18)} }}"\n`).join("");
  const printing = (code) => ({ command: ["node", "-e", code] });
  const kustomization = (fields) => ({ "kustomization.yaml": { resources: ["a.yaml"], ...fields } });
  test.for([
    [
      "a file that is too large",
      { manifests: "a.yaml" },
      () => ({ "a.yaml": Buffer.alloc(2 ** 26 + 1) }),
      "limit of 64 MiB",
    ],
    [
      "expressions that add up",
      { manifests: "a.yaml", template: true },
      () => ({ "a.yaml": `${HEAD}data:\n${large}` }),
      "64 MiB in all",
    ],
    ["a command that prints for ever", { command: ["yes"] }, () => ({}), "limit of 64 MiB"],
    ["aliases from a command", printing(`console.log(${JSON.stringify(bomb)})`), () => ({}), "over 1000000 values"],
    [
      "aliases in a Kustomize resource",
      { kustomize: "." },
      () => ({ ...kustomization(), "a.yaml": bomb }),
      "a.yaml:22:13",
    ],
    [
      "aliases in a Kustomize patch",
      { kustomize: "." },
      () => ({ ...kustomization({ patches: [{ patch: bomb }] }), "a.yaml": HEAD }),
      "over 1000000 values",
    ],
    [
      "aliases in Helm values",
      { helm: { chart: "./c", valuesFiles: ["a.yaml"] } },
      () => ({ ...chart("c", HEAD), "a.yaml": bomb }),
      "over 1000000 values",
    ],
    ["aliases in a chart's template", { helm: { chart: "./c" } }, () => chart("c", bomb), "excessive aliasing"],
    ["aliases in a chart's own values", { helm: { chart: "./c" } }, () => chart("c", HEAD, bomb), "excessive aliasing"],
  ])("%s", ([, step, files, limit]) => refuses(checkout([{ name: "all", ...step }], files()), limit));
});

test("a target's other expressions are not tried once one has run out of time", async () => {
  const slow = (at) => `  k${at}: "\${{ '${"a".repeat(60 + at)}!'.matches('^(a+)+$') }}"\n`;
  const { errors } = await render(holding(`${HEAD}data:\n${slow(0)}${slow(1)}`));
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringContaining("limit of 2 seconds"),
    expect.stringContaining("not tried"),
  ]);
});

test("a target of too many objects is refused", async () => {
  const items = Array.from({ length: 50_001 }, (_, at) => configMap(`a${at}`));
  const { text } = await render(holding(JSON.stringify({ apiVersion: "v1", kind: "List", items })));
  expect(text).toContain("50001 objects, over the limit of 50000");
});

test("each of a file's thousands of mistakes gets its line", async () => {
  const { errors } = await render(holding("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {}\n".repeat(3000)));
  expect(errors.map(({ place }) => place.line)).toEqual(Array.from({ length: 3000 }, (_, at) => 4 * at + 4));
});

test.for([
  [HEAD.replace(": ", ":\u00a0"), "no-break space"],
  [`\`\`\`yaml\n${HEAD}\`\`\`\n`, "code fence"],
])("what pasting left behind is named: %#", async ([text, cause]) => {
  expect((await render(holding(text))).text).toContain(cause);
});
