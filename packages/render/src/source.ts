import type { Place } from "@fairlead/model";
import type { Path } from "./values.ts";

/** A value in a user's YAML or JSON file. */
export interface Source {
  file: string;
  text: string;
  /** Where its document starts. Default: the first document. */
  line?: number;
  /** The way to it within that document. */
  path?: Path;
}

export function within(source: Source, path: Path): Source {
  return { ...source, path: [...(source.path ?? []), ...path] };
}

/** Finds a value's key, or that of its nearest parent. It parses the file again, so call it only to report. */
export async function locate(source: Source, path: Path = []): Promise<Place> {
  const { file, text, line = 1 } = source;
  const { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } = await import("yaml");
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, schema: "failsafe", uniqueKeys: false });
  let node: unknown = documents.find(
    ({ contents }) => (isMap(contents) || isSeq(contents)) && lineCounter.linePos(contents.range[0]).line >= line,
  )?.contents;
  let marker = node;
  for (const key of [...(source.path ?? []), ...path]) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    marker = pair?.key ?? node ?? marker;
  }
  if (!isNode(marker) || !marker.range) return { file, line };
  const position = lineCounter.linePos(marker.range[0]);
  return { file, line: position.line, column: position.col };
}
