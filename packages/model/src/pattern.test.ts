import { expect, test } from "vitest";
import { patternFilter } from "./pattern.ts";

test("a pattern matches whole texts, and cannot slip out of its anchors", () => {
  expect(patternFilter("a|b")(["a", "b", "ab", "ba"])).toEqual(["a", "b"]);
  expect(patternFilter("a)|(b")).toBeUndefined();
});

test("a pattern that would run for years is stopped", () => {
  expect(() => patternFilter("(a+)+b")(["a".repeat(63)])).toThrow("limit of 2 seconds");
});
