import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { JsonObject } from "./json.ts";
import { EVERY_ITEM, formatPath, parsePath, valueAt, withValue, withValues } from "./path.ts";

const seeded = { seed: 1, numRuns: 500 };
const name = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("spec", "80", "a.b/c", "__proto__", '"]'));

test("reads back every path that it prints", async () => {
  const keyed = fc.stringMatching(/^[\w./:=-]*$/).map((value) => ({ key: { name: value } }));
  const path = fc.array(fc.oneof(name, fc.nat(), keyed), { minLength: 1 });
  await fc.assert(
    fc.property(path, (segments) => void expect(parsePath(formatPath(segments))).toEqual(segments)),
    seeded,
  );
});

test("reads a wildcard and a key of several fields, and nothing that is no path", () => {
  expect(parsePath("a[*].b")).toEqual(["a", EVERY_ITEM, "b"]);
  expect(parsePath("ports[port=53,protocol=UDP]")).toEqual(["ports", { key: { port: "53", protocol: "UDP" } }]);
  for (const text of ["", "a..b", "a[", "a b", 'a["\\q"]']) expect(parsePath(text)).toBeUndefined();
});

test("sets and removes a value without touching the original", async () => {
  const check = (path: string[], value: number) => {
    const original: JsonObject = Object.freeze({ spec: Object.freeze({ kept: 1 }) });
    const changed = withValue(original, path, value);
    expect(valueAt(changed, path)).toBe(value);
    expect(valueAt(withValue(changed, path, undefined), path)).toBeUndefined();
  };
  await fc.assert(fc.property(fc.array(name, { minLength: 1, maxLength: 4 }), fc.integer(), check), seeded);
});

test("takes a port with no protocol for TCP", () => {
  expect(valueAt([{ port: 53, protocol: "UDP" }, { port: 53 }], [{ key: { port: 53, protocol: "TCP" } }])).toEqual({
    port: 53,
  });
});

test("many edits at once give what they give one by one, and touch neither the original nor their values", async () => {
  const start = () => JSON.parse('{"a": [{"a": 1}, [2], 3], "b": {"a": {"b": 4}, "__proto__": 5}}');
  const path = fc.array(fc.constantFrom("a", "b", "__proto__", 0, 1), { minLength: 1, maxLength: 3 });
  const edit = fc.record({ path, value: fc.constantFrom(undefined, 6, Object.freeze({ a: 7 })) });
  const check = (edits) => {
    const original = start();
    const singly = edits.reduce((object, { path, value }) => withValue(object, path, value), start());
    expect(JSON.stringify([withValues(original, edits), original])).toBe(JSON.stringify([singly, start()]));
  };
  await fc.assert(fc.property(fc.array(edit), check), seeded);
});
