import { lineCounter, type Place } from "@fairlead/model";
// A bundler loses the named exports of a CommonJS library that is imported dynamically, so this module is instead.
import { isMap, isNode, isScalar, isSeq, LineCounter, type ParsedNode, parseAllDocuments } from "yaml";
import type { Source } from "./source.ts";

/** This parser is slow. Past this, a mistake is placed at its document's first line. */
const MAX_PART_LENGTH = 1_000_000;

/** What lies between two `---` lines. */
interface Part {
  text: string;
  line: number;
  parsed?: { roots: (ParsedNode | null)[]; lines: LineCounter };
}

/** Mistakes come many to a file, and each would cost a parse of all of it. */
let latest: { text: string; parts: Part[] } | undefined;

function partsOf(text: string): Part[] {
  if (latest?.text === text) return latest.parts;
  const lineAt = lineCounter(text);
  let offset = 0;
  const parts = text.split(/^(?=---\s)/m).map((part) => {
    const line = lineAt(offset);
    offset += part.length;
    return { text: part, line };
  });
  latest = { text, parts };
  return parts;
}

function parse({ text }: Part): NonNullable<Part["parsed"]> {
  const lines = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter: lines, schema: "failsafe", uniqueKeys: false });
  return { roots: documents.map(({ contents }) => contents), lines };
}

function markerOf(root: unknown, path: NonNullable<Source["path"]>): unknown {
  let [node, marker] = [root, root];
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    marker = pair?.key ?? node ?? marker;
  }
  return marker;
}

export function positionOf({ file, text, line = 1, path = [] }: Source): Place {
  const parts = partsOf(text);
  for (let index = parts.findLastIndex((part) => part.line <= line); ; index++) {
    const part = parts[index];
    if (!part || part.text.length > MAX_PART_LENGTH) return { file, line };
    part.parsed ??= parse(part);
    const { roots, lines } = part.parsed;
    const lineOf = (offset: number): number => part.line + lines.linePos(offset).line - 1;
    const root = roots.find((node) => (isMap(node) || isSeq(node)) && lineOf(node.range[0]) >= line);
    const marker = markerOf(root, path);
    if (isNode(marker) && marker.range)
      return { file, line: lineOf(marker.range[0]), column: lines.linePos(marker.range[0]).col };
  }
}
