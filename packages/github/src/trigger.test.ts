import * as fc from "fast-check";
import { expect, test } from "vitest";
import { triggerOf } from "./trigger.ts";

const seeded = { seed: 1, numRuns: 500 };
const read = (body) => {
  const comment = { id: 1, body, created_at: "", user: { login: "writer" } };
  return triggerOf("issue_comment", { action: "created", issue: { number: 1, pull_request: {} }, comment }, "tip");
};

test("a command is its first line's words, however they are spaced", async () => {
  const gap = fc.constantFrom(" ", "  ", "\t", "\u00a0", ", ", " ,");
  const words = fc.array(fc.tuple(fc.stringMatching(/^[\w/.-]+$/), gap), { minLength: 1 });
  const rest = fc.tuple(fc.constantFrom("\n", "\r\n", "\r"), fc.string({ unit: "binary" }));
  const check = (lead, space, pairs, after) => {
    const [command, ...targets] = pairs.map(([word]) => word);
    expect(read(`${lead}/fairlead${space}${pairs.flat().join("")}${after.join("")}`)).toMatchObject({
      command,
      targets,
    });
  };
  const [lead, space] = [fc.constantFrom("", " ", "\r\n"), fc.constantFrom(" ", "\t", "\u00a0")];
  await fc.assert(fc.property(lead, space, words, rest, check), seeded);
});

test("a command that is quoted, or follows other text, is none", async () => {
  const before = fc.string({ unit: "binary" }).filter((text) => text.trim() !== "");
  const check = (text) => void expect(read(`${text}\n/fairlead apply`).type).toBe("nothing");
  await fc.assert(fc.property(before, check), seeded);
  for (const body of ["> /fairlead apply", "`/fairlead apply`", "/fairleader apply"])
    expect(read(body).type).toBe("nothing");
});
