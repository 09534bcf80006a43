import {
  compileCel,
  fail,
  formatPath,
  type IndexPath,
  isObject,
  type Json,
  type JsonObject,
  MAX_EXPRESSION_LENGTH,
  MAX_TEXT_BYTES,
  memo,
  type Problem,
  stringifyJson,
} from "@fairlead/model";
import { placed, throwIfAny, userProblems } from "./problems.ts";
import { locate, type Source } from "./source.ts";
import { childrenOf } from "./values.ts";

export const OPENING = "${{";
/** CEL strings, in which braces mean nothing, and braces. */
const TOKEN = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[{}]/g;

type Part = string | { expression: string };

export function hasExpression(value: Json | undefined): boolean {
  if (typeof value === "string") return value.includes(OPENING);
  return childrenOf(value).some(([key, child]) => hasExpression(key) || hasExpression(child));
}

function closingOf(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.slice(0, MAX_EXPRESSION_LENGTH + 2).matchAll(TOKEN)) {
    if (token === "{") depth++;
    else if (token === "}" && depth > 0) depth--;
    else if (token === "}" && text[index + 1] === "}") return index;
  }
  const within = text.length > MAX_EXPRESSION_LENGTH ? ` within the limit of ${MAX_EXPRESSION_LENGTH} characters` : "";
  const remedy = "Write $${{ for a literal ${{.";
  return fail("cel-syntax", `An expression opens with ${OPENING} but does not close with }}${within}. ${remedy}`);
}

function split(text: string): Part[] {
  const parts: Part[] = [];
  let rest = text;
  for (let start = rest.indexOf(OPENING); start >= 0; start = rest.indexOf(OPENING)) {
    const before = rest.slice(0, start);
    rest = rest.slice(start + OPENING.length);
    if (before.endsWith("$")) parts.push(before.slice(0, -1) + OPENING);
    else {
      const end = closingOf(rest);
      parts.push(before, { expression: rest.slice(0, end).trim() });
      rest = rest.slice(end + 2);
    }
  }
  return [...parts, rest].filter((part) => part !== "");
}

function asText(value: Json): string {
  if (value === null) fail("cel-evaluation", "The expression gives null, which cannot be part of a text.");
  return typeof value === "object" ? stringifyJson(value) : String(value);
}

/** Fills in `${{ }}`. It works on parsed values and never looks at a result again, so values cannot inject. */
export class Expressions {
  readonly #programs = new Map<string, ReturnType<typeof compileCel>>();
  /** By a target's variables. Without it, a small file could reach the limits of one expression a thousand times. */
  readonly #spent = new WeakMap<JsonObject, { characters: number; timedOut: boolean }>();

  compile(expression: string): ReturnType<typeof compileCel> {
    return memo(this.#programs, expression, () => compileCel(expression));
  }

  /** Returns `value` itself when it holds no expression. */
  async evaluate(value: Json, variables: JsonObject, source: Source): Promise<Json> {
    const problems: Problem[] = [];
    const visit = async (item: Json, path: IndexPath): Promise<Json> => {
      if (!hasExpression(item)) return item;
      if (Array.isArray(item)) return Promise.all(item.map((child, index) => visit(child, [...path, index])));
      if (isObject(item)) {
        const entries = Object.entries(item).map(async ([key, child]) => [
          await visit(key, [...path, key]),
          await visit(child ?? null, [...path, key]),
        ]);
        return Object.fromEntries(await Promise.all(entries));
      }
      try {
        return await this.#fill(item as string, variables);
      } catch (error) {
        problems.push(...placed(userProblems(error), await locate(source, path), formatPath(path)));
        return item;
      }
    };
    const result = await visit(value, []);
    throwIfAny(problems);
    return result;
  }

  async #fill(text: string, variables: JsonObject): Promise<Json> {
    const values: Json[] = [];
    for (const part of split(text)) {
      values.push(typeof part === "string" ? part : this.#run(await this.compile(part.expression), variables));
    }
    return values.length === 1 ? (values[0] as Json) : values.map(asText).join("");
  }

  #run(program: (variables: JsonObject) => Json, variables: JsonObject): Json {
    const spent = memo(this.#spent, variables, () => ({ characters: 0, timedOut: false }));
    if (spent.timedOut) fail("cel-timeout", "The expression was not tried, since an earlier one ran out of time.");
    try {
      const value = spent.characters > MAX_TEXT_BYTES ? "" : program(variables);
      spent.characters += (typeof value === "string" ? value : stringifyJson(value)).length;
      if (spent.characters <= MAX_TEXT_BYTES) return value;
      return fail("too-large", "This target's expressions give more than the limit of 64 MiB in all. Split it.");
    } catch (error) {
      spent.timedOut = userProblems(error)[0]?.code === "cel-timeout";
      throw error;
    }
  }
}
