import type { Place } from "@fairlead/model";
// A bundler loses the named exports of a CommonJS library that is imported dynamically, so this module is instead.
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import type { Source } from "./source.ts";

export function positionOf({ file, text, line = 1, path = [] }: Source): Place {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, schema: "failsafe", uniqueKeys: false });
  let node: unknown = documents.find(
    ({ contents }) => (isMap(contents) || isSeq(contents)) && lineCounter.linePos(contents.range[0]).line >= line,
  )?.contents;
  let marker = node;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    marker = pair?.key ?? node ?? marker;
  }
  if (!isNode(marker) || !marker.range) return { file, line };
  const position = lineCounter.linePos(marker.range[0]);
  return { file, line: position.line, column: position.col };
}
