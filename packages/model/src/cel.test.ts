import { expect, test } from "vitest";
import { compileCel } from "./cel.ts";

const evaluate = async (source, variables = {}) => (await compileCel(source))(variables);

test("whole numbers are ints both ways", async () => {
  const variables = { n: 7, big: 2n ** 60n, ratio: 0.5 };
  expect(await evaluate("[n / 2, big + 1, ratio * 3.0, {'a': n}]", variables)).toEqual([
    3,
    2n ** 60n + 1n,
    1.5,
    { a: 7 },
  ]);
});

test("optional syntax gives defaults", async () => {
  expect(await evaluate("args.?size.orValue(3)", { args: {} })).toBe(3);
  await expect(evaluate("args.?size", { args: {} })).rejects.toThrow("orValue");
});

test("errors tell syntax from evaluation", async () => {
  await expect(compileCel("1 +")).rejects.toMatchObject({ problems: [{ code: "cel-syntax" }] });
  await expect(compileCel("nothing(1)")).rejects.toMatchObject({ problems: [{ code: "cel-syntax" }] });
  await expect(evaluate("a.b", { a: {} })).rejects.toMatchObject({ problems: [{ code: "cel-evaluation" }] });
});

test("an expression that would run for hours is stopped", async () => {
  const l = Array.from({ length: 1000 }, (_, at) => at);
  const program = await compileCel("l.all(a, l.all(b, l.all(c, l.all(d, d >= 0))))");
  expect(() => program({ l })).toThrow("limit of 2 seconds");
  expect(() => program({ l: [] }), "it is not tried again").toThrow("limit of 2 seconds");
});

const doubled = (first, twice) => `cel.bind(a, ${first}, ${`cel.bind(a, ${twice}, `.repeat(30)}a${")".repeat(31)}`;

test.for([
  ["a list", doubled("[1]", "a + a")],
  ["a text", doubled("'text'", "a + a")],
  ["a list in itself", doubled("[1]", "[a, a]")],
  ["a text joined by its letters", `'0123456789'${".split('').join('0123456789')".repeat(12)}`],
])("an expression that would fill the memory is stopped: %s", async ([, source]) => {
  await expect(evaluate(source)).rejects.toThrow("limit of 1000000 values");
});

test("each evaluation has the whole budget", async () => {
  const program = await compileCel("size(text + text)");
  const text = "a".repeat(3_000_000);
  expect([1, 2, 3, 4].map(() => program({ text }))).toEqual(Array(4).fill(6_000_000));
});
