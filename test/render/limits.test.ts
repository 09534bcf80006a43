import { describe, expect, test } from "vitest";
import { fairlead } from "../rig/index.ts";
import { checkout, configMap, render } from "./rendering.ts";

const HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n";
const holding = (text) => checkout([{ name: "all", manifests: "all.yaml", template: true }], { "all.yaml": text });
const doubled = (first, twice) => `cel.bind(a, ${first}, ${`cel.bind(a, ${twice}, `.repeat(40)}a${")".repeat(41)}`;
const aliases = Array.from({ length: 60 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]\n`).join("");

describe.concurrent("with 128 MiB of heap, the CLI refuses", () => {
  test.for([
    ["dense YAML", () => `${HEAD}data: [${"a,".repeat(5_000_000)}]`, "limit of 2000000 lines"],
    ["dense JSON", () => `{"items": [${"{},".repeat(5_000_000)}{}]}`, "limit of 2000000 lines"],
    ["deep nesting", () => `${HEAD}data: ${"[".repeat(100_000)}`, "maxDepth (200)"],
    ["aliases that multiply", () => `${HEAD}a0: &a0 [1]\n${aliases}`, "over 1000000 values"],
    ["a list that doubles", () => `${HEAD}data: "\${{ ${doubled("[1]", "a + a")} }}"`, "limit of 1000000 values"],
    ["an endless expression", () => `${HEAD}data: '\${{ ${'\\"'.repeat(1_000_000)}'`, "limit of 10000 characters"],
  ])("%s", async ([, text, limit]) => {
    const env = { NODE_OPTIONS: "--max-old-space-size=128" };
    const { code, stderr, stdout } = await fairlead(["render", "--offline"], { cwd: holding(text()), env });
    expect([code, stderr + stdout]).toEqual([1, expect.stringContaining(limit)]);
  });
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
