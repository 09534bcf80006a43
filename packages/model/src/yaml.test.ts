import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson } from "./json.ts";
import { runProgram } from "./process.ts";
import { dumpYaml, parseYamlDocuments, parseYamlStream } from "./yaml.ts";

const HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n";
const read = (text) => parseYamlDocuments(text, "f.yaml")[0];

async function readByKubectl(body) {
  const args = ["label", "--local", "-f", "-", "a=b", "-o", "json"];
  return parseJson(await runProgram("kubectl", args, { input: HEAD + body })).spec;
}

const pieces = (words, maxLength) =>
  fc.array(fc.constantFrom(...words), { minLength: 1, maxLength }).map((parts) => parts.join(""));
const WORDS = "y Y yes Yes YES yEs n N no NO on On off OFF true True tRUE false null Null NULL nULL ~ = << 2031-04-09";
const scalar = fc.oneof(
  pieces([..."0001789_.+-eExob", "0x", "0o", "0b", "0X", "1F", ":30"], 6).filter((text) => text !== "-"),
  fc.constantFrom(...WORDS.split(" ")),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String),
);

test("plain scalars mean what they mean to kubectl", async () => {
  const scalars = await fc.sample(scalar, { seed: 24, numRuns: 8000 });
  const body = `spec:\n${scalars.map((text) => `- v: ${text}\n`).join("")}`;
  const [ours, theirs] = [read(body).spec, await readByKubectl(body)];
  // kubectl prints a large float with the digits of an integer.
  const differs = (a, b) => (typeof a === "number" && typeof b === "bigint" ? a !== Number(b) : a !== b);
  const rows = scalars.map((text, at) => [text, ours[at].v, theirs[at].v]);
  expect(rows.filter(([, a, b]) => differs(a, b))).toEqual([]);
});

test("kubectl and the reader both get back what was dumped", async () => {
  const text = pieces([..."ab \t\n\n:#-'\"\\|>&*!%@`{}[],?é\r\u0085\u00a0\u2028", "---", "..."], 8);
  const value = fc.oneof(scalar, text, fc.integer(), fc.boolean(), fc.constantFrom(null, 0.5, 1e-9, 2n ** 60n + 1n));
  const entry = fc.tuple(fc.oneof(scalar, text), value).map(([key, item]) => ({ [key]: item }));
  const spec = await fc.sample(entry, { seed: 25, numRuns: 3000 });
  expect(read(dumpYaml({ spec })).spec).toEqual(spec);
  expect(await readByKubectl(dumpYaml({ spec }))).toEqual(spec);
});

test.each([
  ["keys that are not text", "spec: {on: 1, 80: 2, 0x10: 3, 1.5: 4}"],
  ["merges", "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nspec:\n  z: 0\n  <<: [*a, *b]\n  w: 3\n  '<<': 4"],
  ["a key written twice", "spec:\n  a: 1\n  a: 2"],
  ["tags", "spec: [!!str 1, !!int '2', !!float 3, !!binary aGk=, !own 4, !own {a: 1}, !!timestamp 2031-04-09]"],
  ["a bracket closed under its key", 'spec:\n  a: [\n    "x",\n  ]\n  b: {\n"c": 1\n}'],
  ["quoted text that goes on at the margin", "spec:\n  a: \"x\ny\"\n  b: 'x\n\n  y'"],
  ["CRLF", "spec:\r\n  a: |\r\n    x\r\n    y\r\n"],
  ["a block that ends the file", "spec:\n  a: |\n    x"],
])("%s: as kubectl reads it", async (_, body) => {
  expect(read(body).spec).toEqual(await readByKubectl(body));
});

test("octal modes, dates and large integers", () => {
  expect(read("[0440, 2031-04-09, 9007199254740993, 'off', yes]")).toEqual([
    288,
    "2031-04-09",
    9007199254740993n,
    "off",
    true,
  ]);
});

test("empty documents are dropped, and the rest know their lines", () => {
  expect(parseYamlStream("---\n# none\n---\na: 1\n---\n---\n\nb: 2\n", "f.yaml")).toEqual([
    { value: { a: 1 }, line: 4 },
    { value: { b: 2 }, line: 8 },
  ]);
});

test.each([
  "a: *marker",
  "a: marker: b",
  "a: !!int marker",
  "a: !marker!x y",
  "a: !marker",
  "a: !!marker",
  'a: "marker',
  "a: [marker\nb: 1",
  "a: .inf",
])("the error for %j has a place and no text of the file", (text) => {
  expect(() => read(`first: 1\n${text}`)).toThrow(/^f\.yaml:[23]:\d+: (?!.*marker)/s);
});

test("alias bombs, cycles and deep nesting are refused", () => {
  const levels = Array.from({ length: 30 }, (_, at) => `k${at + 1}: &k${at + 1} [*k${at}, *k${at}, *k${at}]`);
  expect(() => read(`k0: &k0 x\n${levels.join("\n")}`)).toThrow("aliases expand");
  expect(() => read("a: &a [*a]")).toThrow("aliases expand");
  expect(() => read("[".repeat(5000))).toThrow("nesting");
});

test("text of several lines is a block, and nothing is folded or anchored", () => {
  const shared = { long: "word ".repeat(40).trim() };
  expect(dumpYaml({ script: "all:\n\tmake \n", a: shared, b: shared })).toBe(
    `script: |\n  all:\n  \tmake \na:\n  long: ${shared.long}\nb:\n  long: ${shared.long}\n`,
  );
});
