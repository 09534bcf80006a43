import * as fc from "fast-check";
import { expect, test } from "vitest";
import { equalJson, type JsonObject } from "./json.ts";
import { maskObject, maskPair } from "./mask-object.ts";
import { Masker } from "./masker.ts";

const SECRETS = ["marker-one", "marker-two"];
const masker = new Masker();
for (const value of SECRETS) masker.add(value);

const text = fc.array(fc.constantFrom(...SECRETS, " "), { maxLength: 2 }).map((parts) => parts.join(""));
const object: fc.Arbitrary<JsonObject> = fc.oneof(
  fc.record({ value: text }),
  fc.record({ list: fc.array(text, { maxLength: 2 }) }),
  fc.record({ env: fc.array(fc.record({ name: fc.constantFrom(...SECRETS, "a"), value: text }), { maxLength: 2 }) }),
  fc.dictionary(fc.constantFrom(...SECRETS), text),
);

test("shows no secret, and the sides differ exactly when the originals do", async () => {
  const check = (one: JsonObject, other: JsonObject) => {
    const [before, after] = maskPair(one, other, { masker });
    expect(JSON.stringify([before, after])).not.toContain("marker");
    expect(equalJson(before, after)).toBe(equalJson(one, other));
  };
  await fc.assert(fc.property(object, object, check), { seed: 1, numRuns: 3000 });
});

test("hides a sensitive value whole, though the masker does not know it", () => {
  const how = { masker, sensitive: ["same", "turned"].map((key) => [key]) };
  expect(maskPair({ same: "1", turned: "2" }, { same: "1", turned: "3" }, how)).toEqual([
    { same: "(secret)", turned: "(old secret)" },
    { same: "(secret)", turned: "(new secret)" },
  ]);
});

test("keeps both of two keys that mask alike", () => {
  expect(Object.values(maskObject({ "marker-one": 1, "marker-two": 2 }, { masker }))).toEqual([1, 2]);
});
