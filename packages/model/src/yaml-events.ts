import { type Event, parseEvents, YAMLException } from "js-yaml";

export const MAX_DEPTH = 200;
/** Each line that is indented costs a parse of its document. This many characters take about a second. */
const MAX_REPARSED_CHARACTERS = 50_000_000;
const INDENT = " ".repeat(32);
/** A line that is still too shallow with this much is wrong in another way. */
const AMPLE_INDENT = INDENT.repeat(32);

function parse(text: string): Event[] {
  return parseEvents(text, { maxDepth: MAX_DEPTH });
}

function shallowLineOf(error: unknown): number | undefined {
  return error instanceof YAMLException && error.reason === "deficient indentation" ? error.mark?.position : undefined;
}

/** A document that stays invalid is returned as written, so that its error points at the first doubtful line. */
function indentShallowLines(document: string, budget: { left: number }): string {
  for (let text = document; budget.left > 0; budget.left -= text.length) {
    try {
      parse(text);
      return text;
    } catch (error) {
      const position = shallowLineOf(error);
      if (position === undefined || position >= text.length) break;
      const start = text.lastIndexOf("\n", position - 1) + 1;
      if (text.startsWith(AMPLE_INDENT, start)) break;
      text = text.slice(0, start) + INDENT + text.slice(start);
    }
  }
  return document;
}

/**
 * kubectl lets a bracketed or quoted value go on at any indentation, and many manifests close a `[` under its key.
 * js-yaml does not. Space at the start of such a line means nothing, so it is added. Events refer to the new text.
 */
export function parseLeniently(written: string): { text: string; events: Event[] } {
  try {
    return { text: written, events: parse(written) };
  } catch (error) {
    if (shallowLineOf(error) === undefined) throw error;
    const budget = { left: MAX_REPARSED_CHARACTERS };
    const documents = written.split(/^(?=---\s)/m);
    const text = documents.map((document) => indentShallowLines(document, budget)).join("");
    return { text, events: parse(text) };
  }
}
