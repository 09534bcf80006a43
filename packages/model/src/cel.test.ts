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
  await expect(evaluate("l.all(a, l.all(b, l.all(c, l.all(d, d >= 0))))", { l })).rejects.toThrow("timed out");
});
