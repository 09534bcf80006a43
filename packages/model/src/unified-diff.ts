import { structuredPatch } from "diff";
import type { JsonObject } from "./json.ts";
import { dumpYaml } from "./yaml.ts";

const CONTEXT_LINES = 3;
/** The search for the shortest diff is quadratic in its length. Past this, the text is shown as rewritten. */
const MAX_EDIT_LINES = 3000;

function linesOf(text: string): string[] {
  return text ? text.replace(/\n$/, "").split("\n") : [];
}

function rewritten(before: string, after: string): string {
  const [old, now] = [linesOf(before), linesOf(after)];
  const range = (lines: string[]): string => `${Math.min(1, lines.length)},${lines.length}`;
  const header = `@@ -${range(old)} +${range(now)} @@`;
  return [header, ...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)].join("\n");
}

/** Unified hunks between two objects as YAML. An absent side is an empty text. */
export function unifiedDiff(before: JsonObject | undefined, after: JsonObject | undefined): string {
  const [old, now] = [before ? dumpYaml(before) : "", after ? dumpYaml(after) : ""];
  if (old === now) return "";
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDIT_LINES };
  const patch = old && now ? structuredPatch("", "", old, now, "", "", options) : undefined;
  if (!patch) return rewritten(old, now);
  return patch.hunks
    .flatMap((hunk) => [`@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`, ...hunk.lines])
    .join("\n");
}
