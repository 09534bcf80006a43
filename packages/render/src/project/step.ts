import { type JsonObject, lineCounter, type Place, type StepOptions } from "@fairlead/model";
import { type Expressions, hasExpression } from "../expressions.ts";
import { allOrProblems, placed, throwIfAny, userProblems } from "../problems.ts";
import { locate, type Source, within } from "../source.ts";
import type { Patch, StepOutput } from "../steps/step-kind.ts";
import type { Project } from "./load.ts";
import { type StepConfig, stepSchema } from "./schema.ts";
import { findingsOf, throwFindings } from "./validate.ts";

/** The line of a step's name. Every render needs it, so it is found by a search and not by a second parse. */
export function placeOfStep({ source: { file, text } }: Project, name: string): Place {
  const pattern = new RegExp(`\\bname["']?\\s*:\\s*["']?${name.replaceAll(".", "\\.")}(?![\\w.-])`, "g");
  pattern.lastIndex = Math.max(0, text.search(/^["']?steps\b/m));
  return { file, line: lineCounter(text)(pattern.exec(text)?.index ?? 0) };
}

/** Fills in a step's expressions, and checks their results against the schema. */
export async function evaluateStep(
  step: StepConfig,
  source: Source,
  expressions: Expressions,
  variables: JsonObject,
): Promise<StepConfig> {
  if (!hasExpression(step)) return step;
  const filled = await expressions.evaluate(step, variables, source);
  await throwFindings(findingsOf(stepSchema, filled), source);
  return filled as StepConfig;
}

/** Those of its modules, then its own. */
export async function patchesOf(step: StepConfig, output: StepOutput, source: Source): Promise<Patch[]> {
  const { patches = [] } = output;
  if (step.patches === undefined) return patches;
  const { writtenPatches } = await import("../patches/written.ts");
  return [...patches, ...(await writtenPatches(step.patches, source))];
}

/** `source` is the project, target or step that `options` are written in. */
export async function checkHealthPolicy(options: StepOptions, source: Source, expressions: Expressions): Promise<void> {
  const checks = (options.healthPolicy ?? []).flatMap((rule, index) =>
    (["ready", "failed"] as const).map(async (field) => {
      const expression = rule[field];
      try {
        if (expression !== undefined) await expressions.compile(expression);
      } catch (error) {
        const place = await locate(within(source, ["healthPolicy", index, field]));
        throwIfAny(placed(userProblems(error), place, `healthPolicy[${index}].${field}`));
      }
    }),
  );
  await allOrProblems(checks);
}
