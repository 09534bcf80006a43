import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Masker } from "./masker.ts";

const seeded = { seed: 1, numRuns: 300 };
const secret = fc.string({ unit: "grapheme", minLength: 10 }).map((text) => `s${text}t`);

function masking(...values: string[]) {
  const masker = new Masker();
  for (const value of values) masker.add(value);
  return masker;
}

test("hides a value plain, quoted and in a URL, whatever surrounds it", async () => {
  const check = (value: string) => {
    const quoted = JSON.stringify(value).slice(1, -1);
    const inQuery = new URLSearchParams({ v: value }).toString().slice(2);
    for (const spelling of [value, quoted, encodeURIComponent(value), inQuery]) {
      expect(masking(value).text(`a${spelling}z`)).toBe("a(secret)z");
    }
  };
  await fc.assert(fc.property(secret, check), seeded);
});

test.for(["base64", "base64url"] as const)("hides a value inside %s at any alignment", async (encoding) => {
  const check = (value: string, lead: string) => {
    const masked = masking(value).text(Buffer.from(`${lead}${value}!`).toString(encoding));
    expect(masked.replace("(secret)", "").length).toBeLessThanOrEqual(8);
  };
  await fc.assert(fc.property(secret, fc.constantFrom("", "a", "ab"), check), seeded);
});

test("hides values that overlap as one, and the long lines of a file", () => {
  expect(masking("abcdefgh", "efghijkl").text("<abcdefghijkl>")).toBe("<(secret)>");
  expect(masking("[a]\r\nkey = a-long-line-of-it\r\n").text("  key = a-long-line-of-it")).toBe("  (secret)");
});

test("leaves what would match by chance: tiny values, keywords, parts of words and names", () => {
  const masker = masking("1", "true", "shop", "postgres");
  masker.addName("postgres");
  expect(masker.text("1 true workshop shop postgres")).toBe("1 true workshop (secret) postgres");
});

test("a value or a name that is learnt after a search counts in the next", () => {
  const masker = masking("postgres");
  expect(masker.text("postgres postgres2")).toBe("(secret) (secret)2");
  masker.add("postgres2");
  expect(masker.text("postgres postgres2")).toBe("(secret) (secret)");
  masker.addName("postgres");
  expect(masker.text("postgres postgres2")).toBe("postgres (secret)");
});

test("a long value that repeats itself takes no longer than any other", () => {
  const run = "a".repeat(300_000);
  const started = performance.now();
  expect(masking(run).text(`<${run}${run}>`)).toBe("<(secret)>");
  expect(masking(`${run}b`).text(`<${run}b>`)).toBe("<(secret)>");
  expect(performance.now() - started).toBeLessThan(10_000);
});

test.for([255, 256, 257, 511, 512, 2000])("hides a value of %i characters as one", (length) => {
  const value = Array.from({ length }, (_, index) => index)
    .join("-")
    .slice(0, length);
  expect(masking(value).text(`<${value}>`)).toBe("<(secret)>");
});

test("hides the password of a URL on its own too", () => {
  const masker = masking("postgres://app:p%40ss-marker@db/shop");
  expect(masker.text("app p@ss-marker, //app:p%40ss-marker@other")).toBe("app (secret), //app:(secret)@other");
});
