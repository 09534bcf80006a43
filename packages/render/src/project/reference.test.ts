import { expect, test } from "vitest";
import { editorSchema, referencePage } from "./reference.ts";

test("the JSON Schema for editors is that of the code", async () => {
  await expect(editorSchema()).toMatchFileSnapshot("../../../../schemas/fairlead.schema.json");
});

test("the reference page is that of the code", async () => {
  await expect(referencePage()).toMatchFileSnapshot("../../../../docs/reference.md");
});
