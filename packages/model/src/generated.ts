import type { Json, JsonObject } from "./json.ts";
import { formatPath, type IndexPath, valueAt, withValue } from "./path.ts";
import { fail } from "./problem.ts";
import type { Resource } from "./spec.ts";

/** In a text that differs between two renders, the lines that do. The others are authored. */
export interface GeneratedLines {
  /** Each as its key and its rank among the lines with that key. */
  lines: { key: string; rank: number }[];
  base64?: true;
}

type Rendered = Pick<Resource, "attributes" | "unstable" | "generatedLines" | "shapes">;

/** As in `password = …`, `"password": …`, `<password>…` or `# Generated …`. */
const KEY = /^[\t "'<{]*(?:- )?((?:[#;/]+ *)?[\w.-]+)[\t "'=:>]/;
const INDENT = /^[\t ]*/;

function keyOf(line: string): string | undefined {
  return KEY.exec(line)?.[1];
}

function linesOf(text: string, base64: boolean | undefined): string[] {
  return (base64 ? Buffer.from(text, "base64").toString("latin1") : text).split("\n");
}

function indexesOf(lines: string[], key: string): number[] {
  return lines.flatMap((line, index) => (keyOf(line) === key ? index : []));
}

/** Less its indentation. */
export function lineOf(text: string, { key, rank }: GeneratedLines["lines"][number]): string | undefined {
  return text
    .split("\n")
    .filter((line) => keyOf(line) === key)
    [rank]?.replace(INDENT, "");
}

/** Undefined unless the two are texts of several lines, and each line that differs can be found again by its key. */
export function generatedLinesOf(one: unknown, other: unknown, base64: boolean): GeneratedLines | undefined {
  if (typeof one !== "string" || typeof other !== "string") return undefined;
  const [first, second] = [linesOf(one, base64), linesOf(other, base64)];
  if (first.length !== second.length || first.filter(Boolean).length < 2) return undefined;
  const lines: GeneratedLines["lines"] = [];
  for (const [index, line] of first.entries()) {
    if (line === second[index]) continue;
    const key = keyOf(line);
    if (key === undefined || key !== keyOf(second[index] as string)) return undefined;
    lines.push({ key, rank: indexesOf(first, key).indexOf(index) });
  }
  return { lines, ...(base64 && { base64 }) };
}

/** Undefined for a value that is generated as a whole. `replacement` is given a line's key, rank and number of namesakes. */
export function withLines(
  { attributes, generatedLines }: Rendered,
  path: IndexPath,
  replacement: (key: string, rank: number, count: number) => string | undefined,
): string | undefined {
  const [generated, text] = [generatedLines?.[path.join()], valueAt(attributes, path)];
  if (!generated || typeof text !== "string") return undefined;
  const lines = linesOf(text, generated.base64);
  for (const { key, rank } of generated.lines) {
    const indexes = indexesOf(lines, key);
    const [index, line] = [indexes[rank], replacement(key, rank, indexes.length)];
    if (index === undefined || line === undefined) continue;
    lines[index] = `${INDENT.exec(lines[index] as string)}${line.replace(INDENT, "")}`;
  }
  return generated.base64 ? Buffer.from(lines.join("\n"), "latin1").toString("base64") : lines.join("\n");
}

export function isPodAnnotation(path: IndexPath): boolean {
  return path.join(".").includes("template.metadata.annotations.");
}

/** The attributes with its shape, or else `standIn`, for each value that differs from render to render. */
export function withoutGenerated(
  { attributes, unstable = [], shapes }: Rendered,
  standIn: string | null = null,
): JsonObject {
  return unstable.reduce((object, path) => withValue(object, path, shapes?.[path.join()] ?? standIn), attributes);
}

/** The authored lines of the text at `path`, with the generated ones as they are `live`. Undefined if it has none. */
export function withLiveLines(
  resource: Rendered & { id: string },
  path: IndexPath,
  live: Json | undefined,
): string | undefined {
  if (typeof live !== "string") return undefined;
  return withLines(resource, path, (key, rank, count) => {
    const base64 = resource.generatedLines?.[path.join()]?.base64;
    const found = linesOf(live, base64).filter((line) => keyOf(line) === key);
    if (found.length === 0 || found.length === count) return found[rank];
    const doubt = `${formatPath(path)} of ${resource.id} has gained or lost a line that starts like a generated one, so the live value cannot be told.`;
    return fail(
      "generated-line",
      `${doubt} Set that value yourself, or have the chart reuse it with \`lookup\`.`,
      resource,
    );
  });
}
