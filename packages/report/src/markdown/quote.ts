import { oneLine, printable } from "../printable.ts";

// GitHub links @names, #numbers and addresses even when they are escaped, but never inside code.
// So users' text reaches a report only as code, or as words that mean nothing to Markdown.

/** A phrase that a message puts in backticks counts as one word. */
const WORD = /`[^`]+`[.,:;]?(?= |$)|[^ ]+/g;
const PLAIN_WORD = /^(?!.*gh-\d)[("']?[a-z\d]+(?:[-'/][a-z\d]+)*[)"']?[.,:;]?$/i;
// GitHub's parser stops counting a long run of backticks, so no longer delimiter could enclose one.
const LONG_RUN = /`{20,}/g;
const MAX_PROSE_CHARACTERS = 2000;

function enclose(text: string, shortest: number): { body: string; delimiter: string } {
  const body = text.replace(LONG_RUN, (run) => "\\u0060".repeat(run.length));
  const longest = (body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return { body, delimiter: "`".repeat(Math.max(shortest, longest + 1)) };
}

export function clip(text: string, characters: number): string {
  return text.length > characters ? `${text.slice(0, characters - 1)}…` : text;
}

export function code(text: string): string {
  const { body, delimiter } = enclose(oneLine(text) || " ", 1);
  const padding = body.includes("`") ? " " : "";
  return delimiter + padding + body + padding + delimiter;
}

/** A sentence in which ordinary words stay plain and all else is code. It must not start a line. */
export function prose(text: string): string {
  const words = oneLine(clip(text, MAX_PROSE_CHARACTERS)).match(WORD) ?? [];
  return words.map((word) => (PLAIN_WORD.test(word) ? word : quoteWord(word))).join(" ");
}

function quoteWord(word: string): string {
  const [, quoted, bare = word, punctuation = ""] = /^(?:`([^`]+)`|(.+?))([.,:;]?)$/.exec(word) ?? [];
  return code(quoted ?? bare) + punctuation;
}

export function fenced(text: string, language: string): string {
  const { body, delimiter } = enclose(printable(text).trimEnd(), 3);
  return `${delimiter}${language}\n${body}\n${delimiter}`;
}

/** For the inside of `<summary>`, where Markdown is not read. */
export function htmlCode(text: string): string {
  return `<code>${oneLine(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)}</code>`;
}

/** A table is split at `|` before its code is read. */
export function tableRow(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\u007c")).join(" | ")} |`;
}

export function folded(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}
