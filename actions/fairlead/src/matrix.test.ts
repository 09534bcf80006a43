import { expect, test } from "vitest";
import { matrixOf } from "./matrix.ts";

const target = (project, name, more = {}) => ({ project, target: name, path: project, changes: [], ...more });

test("a plan's matrix holds the targets that change or failed", () => {
  const targets = [
    target("a", "quiet"),
    target("a", "eu.1", { changes: [{ action: "update" }], environment: "production" }),
    target("b", "down", { status: "failed" }),
  ];
  expect(matrixOf({ command: "plan", targets }, ".").include).toEqual([
    { name: "a/eu.1", path: "a", target: "eu\\.1", environment: "production" },
    { name: "b/down", path: "b", target: "down", environment: "" },
  ]);
});

test.each([
  [40, 12],
  [1, 900],
])("%i projects of %i targets fit GitHub's 256 legs, and each target is in one", (projects, each) => {
  const targets = Array.from({ length: projects * each }, (_, index) =>
    target(`p${Math.floor(index / each)}`, `t${index % each}`, { environment: `e${(index % each) % 3}` }),
  );
  const { include } = matrixOf({ command: "render", targets }, "deploy");
  expect(include.length).toBeLessThanOrEqual(256);
  const legs = include.map((leg) => ({ ...leg, pattern: new RegExp(`^(?:${leg.target})$`) }));
  const legsOf = (one) => legs.filter((leg) => leg.environment === one.environment && leg.pattern.test(one.target));
  expect(new Set(targets.map((one) => legsOf(one).length))).toEqual(new Set([1]));
});
