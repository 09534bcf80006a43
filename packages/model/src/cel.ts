import type { Environment } from "@marcbachmann/cel-js";
import { isObject, type Json, type JsonObject } from "./json.ts";
import { FairleadError, fail } from "./problem.ts";

const MAX_SOURCE_LENGTH = 10_000;
const MAX_EVALUATION_MS = 2000;
/** Only these can make an expression's work outgrow its input. */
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

function fromCel(value: unknown): Json {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (Array.isArray(value)) return value.map(fromCel);
  if (value instanceof Map) return fromCel(Object.fromEntries(value));
  if (isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fromCel(item)]));
  }
  const remedy = "Convert it with string(), or end an optional with .orValue().";
  return fail("cel-evaluation", `The expression gives a value that JSON cannot hold. ${remedy}`);
}

/** The library's message goes on to draw the source; its first line is the reason. */
function reasonOf(error: unknown): string {
  return String((error as Error).message).split("\n", 1)[0] ?? "";
}

/** Whole numbers are CEL ints on the way in and out. Throws `cel-syntax`, and the result throws `cel-evaluation`. */
export async function compileCel(source: string): Promise<(variables: JsonObject) => Json> {
  if (source.length > MAX_SOURCE_LENGTH) {
    fail("cel-syntax", `The expression is over the limit of ${MAX_SOURCE_LENGTH} characters.`);
  }
  environment ??= createEnvironment();
  const cel = await environment;
  let program: (variables: Record<string, unknown>) => unknown;
  try {
    const parsed = cel.parse(source);
    const { error } = parsed.check();
    if (error) throw error;
    program = parsed;
  } catch (error) {
    fail("cel-syntax", `The expression is not valid CEL: ${reasonOf(error)}.`);
  }
  const evaluate = MAY_RUN_LONG.test(source) ? await withDeadline() : (work: () => Json): Json => work();
  return (variables) => {
    try {
      return evaluate(() => fromCel(program(toCel(variables) as Record<string, unknown>)));
    } catch (error) {
      if (error instanceof FairleadError) throw error;
      return fail("cel-evaluation", `The expression failed: ${reasonOf(error)}.`);
    }
  };
}

let deadline: Promise<(work: () => Json) => Json> | undefined;

/** A script's timeout is the one way to stop synchronous work. */
function withDeadline(): Promise<(work: () => Json) => Json> {
  deadline ??= import("node:vm").then(({ Script, createContext }) => {
    const script = new Script("work()");
    const context = createContext({});
    return (work) => script.runInContext(Object.assign(context, { work }), { timeout: MAX_EVALUATION_MS }) as Json;
  });
  return deadline;
}
