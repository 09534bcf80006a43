import { KNOWN_AFTER_APPLY as UNKNOWN } from "@fairlead/model";
import { expect, test } from "vitest";
import { fillsIn } from "./stages.ts";

test.for([
  [{ a: UNKNOWN, b: 1 }, { a: ["x"], b: 1 }, true],
  [{ a: UNKNOWN }, {}, true],
  [["b", UNKNOWN], ["a", "b"], true],
  [{ a: UNKNOWN, b: 1 }, { a: "x", b: 2 }, false],
  [{ a: 1 }, { a: UNKNOWN }, false],
  [{ a: 1 }, { a: 1, b: 2 }, false],
  [["b", "a"], ["a", "b"], false],
  [["b", UNKNOWN], ["a", "c"], false],
  [[UNKNOWN], ["a", "b"], false],
])("whether %j is filled in", ([planned, now, expected]) => {
  expect(fillsIn(planned, now)).toBe(expected);
});
