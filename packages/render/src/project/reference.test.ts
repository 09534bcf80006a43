import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { editorSchema, referencePage } from "./reference.ts";

test("the JSON Schema for editors is that of the code", async () => {
  await expect(editorSchema()).toMatchFileSnapshot("../../../../schemas/fairlead.schema.json");
});

test("the reference page is that of the code", async () => {
  await expect(referencePage()).toMatchFileSnapshot("../../../../docs/reference.md");
});

test("the types for users' modules are those of the code", async () => {
  const source = readFileSync(new URL("../modules/module.ts", import.meta.url), "utf8");
  await expect(source).toMatchFileSnapshot("../../../../schemas/module.d.ts");
});
