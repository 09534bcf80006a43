import { Masker } from "@fairlead/model";
import { expect, test } from "vitest";
import { withEks } from "./eks.ts";

test("a repository that may not run Terraform gets no token from the machine's AWS identity", () => {
  expect(() => withEks({}, { allow: {}, masker: new Masker() }, async () => {})).toThrow("allow.terraform");
});
