import { formatPath, type IndexPath, type Json, problem, valueAt } from "@fairlead/model";
import type * as z from "zod";
import { throwIfAny } from "../problems.ts";
import { locate, type Source } from "../source.ts";
import { suggest } from "./suggest.ts";

/** Something wrong with the value at `path`. `message` goes on from the path's name. */
export interface Finding {
  path: IndexPath;
  message: string;
}

const TYPE_NAMES: Record<string, string> = {
  object: "a mapping",
  record: "a mapping",
  array: "a list",
  string: "text",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type": {
      if (issue.input === undefined) return "is missing";
      const needsQuotes = issue.expected === "string" && typeof issue.input !== "object";
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${needsQuotes ? ", so put it in quotes" : ""}`;
    }
    case "unrecognized_keys":
      // Only here is the schema at hand. `findingsOf` reads the known keys back.
      return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
    case "invalid_value":
      return `is not a known value. ${suggest(String(issue.input), issue.values.map(String))}`;
    case "invalid_key":
      return `is not a valid name: it ${issue.issues[0]?.message}`;
    case "invalid_union":
      return Array.isArray(issue.options) ? `must be one of: ${issue.options.join(", ")}` : undefined;
    case "too_small":
      if (issue.origin !== "number") return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "over"} ${issue.minimum}`;
    case "too_big":
      return issue.origin === "number" ? `must be at most ${issue.maximum}` : undefined;
    default:
      return undefined;
  }
}

/** `isDeferred` names text that stands for a value yet to come, and so cannot be judged now. */
export function findingsOf(schema: z.ZodType, value: Json, isDeferred?: (text: string) => boolean): Finding[] {
  // Compiling a parser costs more than it saves on one small file.
  const issues = schema.safeParse(value, { error: describe, jitless: true }).error?.issues ?? [];
  return issues.flatMap((issue) => {
    const path = issue.path as IndexPath;
    const found = valueAt(value, path);
    if (typeof found === "string" && isDeferred?.(found)) return [];
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    const known = issue.message.split(" ");
    return issue.keys.map((key) => ({ path: [...path, key], message: `is not a known field. ${suggest(key, known)}` }));
  });
}

export async function throwFindings(findings: Finding[], source: Source): Promise<void> {
  const problems = findings.map(async ({ path, message }) => {
    const subject = formatPath([...(source.path ?? []), ...path]) || "The file";
    const sentence = `${subject} ${message}${/[.?]$/.test(message) ? "" : "."}`;
    return problem("invalid-project", sentence, { place: await locate(source, path) });
  });
  throwIfAny(await Promise.all(problems));
}

/** The value with the schema's defaults. Throws all that is wrong with it. */
export async function parseValid<Valid>(schema: z.ZodType<Valid>, value: Json, source: Source): Promise<Valid> {
  await throwFindings(findingsOf(schema, value), source);
  return schema.parse(value, { jitless: true });
}
