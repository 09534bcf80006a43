import * as fc from "fast-check";
import { expect, test } from "vitest";
import { differences } from "./diff.ts";
import { equalJson, type JsonObject } from "./json.ts";
import { formatPath, valueAt } from "./path.ts";

// Few keys and values, so that two random objects have much in common.
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(null, true, 0, 1, "", "a", "b"), tie("list"), tie("object")),
  list: fc.array(tie("value"), { maxLength: 3 }),
  object: fc.dictionary(fc.constantFrom("name", "port", "a.b", "constructor"), tie("value"), { noNullPrototype: true }),
})) as { object: fc.Arbitrary<JsonObject> };
const seeded = { seed: 1, numRuns: 1000 };
const printed = (before: JsonObject, after: JsonObject) =>
  differences(before, after).map(({ path, ...sides }) => ({ path: formatPath(path), ...sides }));

test("finds a difference exactly when the two are not equal", async () => {
  const holds = (one: JsonObject, other: JsonObject) =>
    (differences(one, other).length === 0) === equalJson(one, other) &&
    differences(one, structuredClone(one)).length === 0;
  await fc.assert(fc.property(object, object, holds), seeded);
});

test("gives each difference a path that leads to its values", async () => {
  const holds = (one: JsonObject, other: JsonObject) =>
    differences(one, other)
      .filter(({ before, after }) => !Array.isArray(before) || !Array.isArray(after))
      .every(
        ({ path, before, after }) => equalJson(valueAt(one, path), before) && equalJson(valueAt(other, path), after),
      );
  await fc.assert(fc.property(object, object, holds), seeded);
});

test("matches list items by key, and reports a new order", () => {
  const [a, b] = [{ name: "a" }, { name: "b" }];
  expect(printed({ env: [b] }, { env: [a, b] })).toEqual([{ path: "env[name=a]", after: a }]);
  expect(printed({ env: [a, b] }, { env: [b, a] })).toEqual([{ path: "env", before: ["a", "b"], after: ["b", "a"] }]);
});

test("falls back to positions where keys repeat", () => {
  const ports = (protocol: string) => ({ ports: [{ port: 53 }, { port: 53, protocol }] });
  expect(printed(ports("UDP"), ports("SCTP"))).toEqual([{ path: "ports[1].protocol", before: "UDP", after: "SCTP" }]);
});
