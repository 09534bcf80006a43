import * as fc from "fast-check";
import { expect, test } from "vitest";
import { WordList } from "./word-list.ts";

test("finds what trying every word finds", async () => {
  // "á" and "a" share a group.
  const letters = (maxLength: number) => fc.string({ unit: fc.constantFrom("a", "a", "b", "á"), maxLength });
  const accepts = (_text: string, _start: number, end: number) => end % 3 > 0;
  const check = (endings: string[], ending: string) => {
    const [words, text] = [endings.map((each) => `aaa${each || "a"}`), `-aaa${ending}`];
    const list = new WordList();
    for (const word of words) list.add(word);
    const fitting = words.filter((word) => text.startsWith(word, 1) && accepts(text, 1, 1 + word.length));
    expect(list.longestAt(text, 1, accepts)).toBe(Math.max(0, ...fitting.map(({ length }) => length)));
  };
  const property = fc.property(fc.array(letters(5), { maxLength: 40, size: "max" }), letters(8), check);
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});
