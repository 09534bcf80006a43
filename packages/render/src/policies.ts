import {
  compileCel,
  deferred,
  type Json,
  type JsonObject,
  type Place,
  parseYamlStream,
  problemsOf,
} from "@fairlead/model";
import * as z from "zod";
import { type Finding, findingsOf, throwFindings } from "./project/validate.ts";
import { locate } from "./source.ts";

const fileSchema = deferred(() =>
  z.strictObject({
    policies: z.array(
      z.strictObject({
        name: z.string().min(1),
        when: z.string().min(1),
        severity: z.enum(["fail", "warn"]).optional(),
        message: z.string().min(1),
      }),
    ),
  }),
);

export interface Policy {
  name: string;
  severity: "fail" | "warn";
  message: string;
  /** True of a change that breaks the policy. */
  when(variables: JsonObject): Json;
  place(): Promise<Place>;
}

/** Throws every mistake in the file at once. */
export async function parsePolicies(text: string, file: string): Promise<Policy[]> {
  const policies: Policy[] = [];
  for (const { value, line } of parseYamlStream(text, file, { strictKeys: true })) {
    const source = { file, text, line };
    await throwFindings(findingsOf(fileSchema, value), source);
    const mistakes: Finding[] = [];
    for (const [index, written] of (value as z.infer<typeof fileSchema>).policies.entries()) {
      const path = ["policies", index, "when"];
      await compileCel(written.when).then(
        (when) => policies.push({ severity: "fail", ...written, when, place: () => locate(source, path) }),
        (error) => mistakes.push({ path, message: `cannot be used. ${problemsOf(error)[0]?.message}` }),
      );
    }
    await throwFindings(mistakes, source);
  }
  return policies;
}
