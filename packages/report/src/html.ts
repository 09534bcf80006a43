import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { fail, formatTarget, type Problem, type Result, type TargetResult } from "@fairlead/model";
import { formatMarkdown } from "./markdown/index.ts";
import { headline } from "./markdown/overview.ts";
import { code, folded, htmlCode } from "./markdown/quote.ts";
import { describeOutcome } from "./wording.ts";

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --shade: #8881; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h3 { font-size: 1.4rem; }
h4 { font-size: 1.05rem; margin: 1.6rem 0 0.5rem; border-bottom: 1px solid var(--line); }
ul { margin: 0.4rem 0; }
code { font: 0.87em/1.5 ui-monospace, monospace; background: var(--shade); padding: 0.1em 0.3em; border-radius: 4px; overflow-wrap: anywhere; }
pre { background: var(--shade); padding: 0.6rem 0; border-radius: 6px; }
pre code { display: block; background: none; padding: 0 0.6rem; white-space: pre-wrap; }
ins, del, .hunk { display: block; text-decoration: none; }
ins { background: #2ea04330; }
del { background: #f8514930; }
.hunk { color: GrayText; }
table { border-collapse: collapse; margin: 1.6rem 0; }
th, td { border: 1px solid var(--line); padding: 0.25rem 0.7rem; text-align: left; }
summary { cursor: pointer; padding: 0.15rem 0; }
summary b { color: light-dark(#9a3412, #fdba74); }`;

const LINE_TAGS: Record<string, [string, string]> = {
  "+": ["<ins>", "</ins>"],
  "-": ["<del>", "</del>"],
  "@": ['<span class="hunk">', "</span>"],
};

function colourDiff(escaped: string): string {
  return escaped.replace(/^([+@-]).*\n/gm, (line, sign: string) => LINE_TAGS[sign]?.join(line) ?? line);
}

function targetIndex({ command, targets }: Result): string {
  const entry = (target: TargetResult): string => {
    const title = `${htmlCode(formatTarget(target))}: ${describeOutcome(target, command)}`;
    const lines = target.changes.map(({ action, id }) => `- ${action} ${code(id)}`);
    return lines.length > 0 ? folded(title, lines.join("\n")) : `<div>${title}</div>`;
  };
  return targets.length > 1 ? ["#### By target", ...targets.map(entry)].join("\n\n") : "";
}

/** The whole report, never cut, as one page that loads nothing and runs nothing. */
export async function formatHtml(result: Result, warnings: Problem[] = []): Promise<string> {
  const { default: MarkdownIt } = await import("markdown-it");
  const markdown = new MarkdownIt({
    html: true,
    highlight: (text, language): string => (language === "diff" ? colourDiff(markdown.utils.escapeHtml(text)) : ""),
  });
  const report = formatMarkdown(result, { maxBytes: Infinity, rest: "the result file", everyName: true, warnings });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Fairlead ${result.command}: ${headline(result)}</title>
<style>${STYLE}
</style>
${markdown.render(`${report}\n\n${targetIndex(result)}`)}</html>
`;
}

export async function writeHtml(path: string, result: Result, warnings?: Problem[]): Promise<void> {
  const page = await formatHtml(result, warnings);
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, page);
  } catch (error) {
    fail("file-unwritable", `The page ${path} cannot be written (${(error as NodeJS.ErrnoException).code}).`);
  }
}
