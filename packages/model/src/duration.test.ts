import { expect, test } from "vitest";
import { parseDuration } from "./duration.ts";

test("reads Go durations", () => {
  expect(["0", "90s", "1h30m", "1.5s", "250ms"].map((text) => parseDuration(text))).toEqual([
    0, 90_000, 5_400_000, 1500, 250,
  ]);
});

test.each(["", "90", "-1s", "5 m", "1d", "1s2", "9999h"])("refuses %j", (text) => {
  expect(() => parseDuration(text)).toThrow(/not a duration|limit/);
});
