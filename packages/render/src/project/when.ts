import { fail, type JsonObject } from "@fairlead/model";
import { type Expressions, hasExpression } from "../expressions.ts";
import type { Source } from "../source.ts";
import type { StepConfig } from "./schema.ts";

/** Asked before the step's other expressions, which may make sense only where it is present. */
export async function isPresent(
  { when = true }: StepConfig,
  source: Source,
  expressions: Expressions,
  variables: JsonObject,
): Promise<boolean> {
  if (typeof when === "boolean") return when;
  const filled = await expressions.evaluate(
    { when: hasExpression(when) ? when : `\${{ ${when} }}` },
    variables,
    source,
  );
  const answer = (filled as JsonObject).when;
  return typeof answer === "boolean" ? answer : fail("invalid-project", "`when` must give true or false.");
}

/** The path that a step of any kind is rendered from, if it has one. */
export function deploymentDirOf(source: unknown): string | undefined {
  if (typeof source === "string") return source;
  const { chart, repo, path } = (source ?? {}) as Record<string, unknown>;
  const written = repo ? undefined : (chart ?? path);
  return typeof written === "string" && !written.includes("://") ? written : undefined;
}
