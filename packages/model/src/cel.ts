import type { Environment, ParseResult } from "@marcbachmann/cel-js";
import { Budget } from "./cel-budget.ts";
import { withDeadline } from "./deadline.ts";
import { isObject, type Json, type JsonObject } from "./json.ts";
import { memo } from "./memo.ts";
import { FairleadError, fail } from "./problem.ts";

export const MAX_EXPRESSION_LENGTH = 10_000;
/** Only these can keep an expression busy without building anything. */
const MAY_RUN_LONG = /\b(?:all|exists|exists_one|map|filter|bind|matches)\s*\(/;

let environment: Promise<Environment> | undefined;

async function createEnvironment(): Promise<Environment> {
  const { Environment } = await import("@marcbachmann/cel-js");
  return new Environment({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 5000, maxDepth: 100 },
  });
}

function toCel(value: Json | undefined): unknown {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(toCel);
  if (!isObject(value)) return value;
  const present = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, toCel(item)]));
}

/** Thousands of expressions may read the same variables. */
const converted = new WeakMap<JsonObject, unknown>();

/** It is charged too, since a list may hold another many times over. */
function fromCel(value: unknown, budget: Budget): Json {
  budget.charge(value);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (Array.isArray(value)) return value.map((item) => fromCel(item, budget));
  if (value instanceof Map) return fromCel(Object.fromEntries(value), budget);
  if (isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fromCel(item, budget)]));
  }
  const remedy = "Convert it with string(), or end an optional with .orValue().";
  return fail("cel-evaluation", `The expression gives a value that JSON cannot hold. ${remedy}`);
}

/** The library's message goes on to draw the source; its first line is the reason. */
function reasonOf(error: unknown): string {
  return String((error as Error).message).split("\n", 1)[0] ?? "";
}

/** Whole numbers are CEL ints on the way in and out. Throws `cel-syntax`; the result, `cel-evaluation` or `cel-timeout`. */
export async function compileCel(source: string): Promise<(variables: JsonObject) => Json> {
  if (source.length > MAX_EXPRESSION_LENGTH) {
    fail("cel-syntax", `The expression is over the limit of ${MAX_EXPRESSION_LENGTH} characters.`);
  }
  environment ??= createEnvironment();
  const cel = await environment;
  let program: ParseResult;
  try {
    program = cel.parse(source);
    const { error } = program.check();
    if (error) throw error;
  } catch (error) {
    fail("cel-syntax", `The expression is not valid CEL: ${reasonOf(error)}.`);
  }
  const budget = new Budget(program.ast);
  const evaluate = (variables: JsonObject): Json => {
    budget.reset();
    const scope = memo(converted, variables, () => toCel(variables));
    return fromCel(program(scope as Record<string, unknown>), budget);
  };
  const timed = MAY_RUN_LONG.test(source);
  let tooSlow: FairleadError | undefined;
  return (variables) => {
    // A policy is asked about each change, and would spend the limit on every one.
    if (tooSlow) throw tooSlow;
    try {
      return timed ? withDeadline("cel-timeout", "The expression", () => evaluate(variables)) : evaluate(variables);
    } catch (error) {
      if (!(error instanceof FairleadError)) fail("cel-evaluation", `The expression failed: ${reasonOf(error)}.`);
      if (error.problems[0]?.code === "cel-timeout") tooSlow = error;
      throw error;
    }
  };
}
