import {
  constructFromEvents,
  DEFAULT_SCALAR_STYLE_RULES,
  dump,
  EVENT_ID,
  type Event,
  SCALAR_STYLE,
  type ScalarLayout,
  type Schema,
  YAMLException,
} from "js-yaml";
import { differingLeaves } from "./diff.ts";
import type { Json } from "./json.ts";
import type { IndexPath } from "./path.ts";
import { fail } from "./problem.ts";
import { MAX_DEPTH, parseLeniently } from "./yaml-events.ts";
import { createKubectlSchema, isRespelled } from "./yaml-schema.ts";

const MAX_PIECES = 2_000_000;
const MAX_ALIASED_VALUES = 1_000_000;
/** A long string counts as one value for each run of this many characters. */
const CHARACTERS_PER_VALUE = 64;

let schema: Schema | undefined;

export interface YamlDocument {
  value: Json;
  /** Where its content starts. */
  line: number;
  /** With `strictKeys`: the numbers that would not print as they are written. */
  respelled?: IndexPath[];
}

export interface YamlOptions {
  /** For Fairlead's own files: keys such as `n` and `on` stay text, and one written twice is refused. */
  strictKeys?: boolean;
}

/** A parser's memory follows the number of values, not of bytes. Few values fit between two of these marks. */
export function checkDensity(text: string, file: string): void {
  if (text.length <= MAX_PIECES) return;
  const mark = /[\n\r]+|[,[{]|[-?:] /g;
  for (let count = 0; mark.test(text); count++) {
    if (count < MAX_PIECES) continue;
    const message = `This is over the limit of ${MAX_PIECES} lines, keys, list items, commas and opening brackets. Split it.`;
    fail("too-large", message, { place: { file } });
  }
}

/** Measures what aliases would expand to, before anything walks the expansion. */
function checkAliases(text: string, events: Event[]): void {
  const anchors = new Map<string, { size: number; depth: number }>();
  const open: { size: number; depth: number; start: number }[] = [];
  let total = 0;
  let aliased = 0;
  for (const event of events) {
    let depth = 0;
    if (event.type === EVENT_ID.DOCUMENT) open.push({ size: 0, depth: 0, start: total });
    else if (event.type === EVENT_ID.POP) {
      const closed = open.pop();
      if (closed) closed.size = total - closed.start;
      depth = closed?.depth ?? 0;
    } else if (event.type === EVENT_ID.ALIAS) {
      const anchor = anchors.get(text.slice(event.anchorStart, event.anchorEnd)) ?? { size: 0, depth: 0 };
      total += anchor.size;
      aliased += anchor.size;
      depth = anchor.depth;
      if (aliased > MAX_ALIASED_VALUES || open.length + depth > MAX_DEPTH) {
        const reason = `aliases expand to over ${MAX_ALIASED_VALUES} values or ${MAX_DEPTH} levels`;
        YAMLException.throwAt(text, event.anchorStart, reason);
      }
    } else {
      // A collection's size is infinite until it closes, which refuses an alias to its own parent.
      const node = { size: Number.POSITIVE_INFINITY, depth: 0, start: total };
      if (event.type === EVENT_ID.SCALAR) node.size = 1 + (event.valueEnd - event.valueStart) / CHARACTERS_PER_VALUE;
      else open.push(node);
      total += event.type === EVENT_ID.SCALAR ? node.size : 1;
      if (event.anchorStart >= 0) anchors.set(text.slice(event.anchorStart, event.anchorEnd), node);
    }
    const parent = open.at(-1);
    if (parent) parent.depth = Math.max(parent.depth, depth + 1);
  }
}

/** Counts lines up to offsets that are asked for in rising order. */
export function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let nextBreak = text.indexOf("\n");
  return (offset) => {
    for (; nextBreak >= 0 && nextBreak < offset; line++) nextBreak = text.indexOf("\n", nextBreak + 1);
    return line;
  };
}

function quoteKeys(text: string, events: Event[]): void {
  for (const event of events) {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN || text[event.valueEnd] !== ":") continue;
    if (/^\w+$/.test(text.slice(event.valueStart, event.valueEnd))) event.style = SCALAR_STYLE.SINGLE_QUOTED;
  }
}

/** Says whether there were any. A tag shows that the type is meant. */
function quoteRespelled(text: string, events: Event[]): boolean {
  let found = false;
  for (const event of events) {
    if (event.type !== EVENT_ID.SCALAR || event.style !== SCALAR_STYLE.PLAIN || event.tagStart >= 0) continue;
    if (!isRespelled(text.slice(event.valueStart, event.valueEnd))) continue;
    event.style = SCALAR_STYLE.SINGLE_QUOTED;
    found = true;
  }
  return found;
}

/** kubectl reads `password: !x7Kq` as a tag on empty text, and a masked plan would not show that. */
function refuseLoneTag(text: string, event: Event | undefined): void {
  if (event?.type !== EVENT_ID.SCALAR || event.tagStart < 0 || event.style !== SCALAR_STYLE.PLAIN) return;
  if (event.valueEnd > event.valueStart || /^!!(?:null|str)$/.test(text.slice(event.tagStart, event.tagEnd))) return;
  YAMLException.throwAt(text, event.tagStart, "a value that starts with ! would be empty, so put it in quotes");
}

function construct(written: string, { strictKeys }: YamlOptions): YamlDocument[] {
  schema ??= createKubectlSchema();
  const { text, events } = parseLeniently(written);
  const lineAt = lineCounter(text);
  const lines: number[] = [];
  let hasAliases = false;
  for (let index = 0; index < events.length; index++) {
    const type = events[index]?.type;
    refuseLoneTag(text, events[index]);
    if (type === EVENT_ID.ALIAS) hasAliases = true;
    if (type !== EVENT_ID.DOCUMENT) continue;
    const root = events[index + 1] as { start?: number; valueStart?: number };
    lines.push(lineAt(root.start ?? root.valueStart ?? 0));
  }
  if (strictKeys) quoteKeys(text, events);
  if (hasAliases) checkAliases(text, events);
  const build = (): unknown[] => constructFromEvents(events, { source: text, schema, json: !strictKeys });
  const values = build();
  const asWritten = strictKeys && quoteRespelled(text, events) ? build() : undefined;
  return values
    .map((value, index) => ({
      value: (typeof value === "symbol" ? text.trim() : value) as Json,
      line: lines[index] ?? 1,
      ...(asWritten && { respelled: differingLeaves(value as Json, asWritten[index] as Json) }),
    }))
    .filter(({ value }) => value !== null);
}

/** What pasting leaves behind. The parser notices it only at the next line, and blames something else. */
function pastingHint(text: string, line: number): string {
  const near = text.split("\n", line + 1).slice(-2);
  if (near.some((each) => each.startsWith("```"))) return " Remove the Markdown code fence.";
  return near.some((each) => each.includes("\u00a0"))
    ? " This line or the one above has a no-break space. Type a plain one."
    : "";
}

/** Reads a stream as kubectl does, leaving out empty documents. Errors never quote the text, which may be secret. */
export function parseYamlStream(text: string, file: string, options: YamlOptions = {}): YamlDocument[] {
  checkDensity(text, file);
  try {
    return construct(text, options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // Some reasons end by quoting an alias or a tag, which is what an unquoted password can look like.
    const reason = error.reason.replace(/(?: "|: | !<).*/s, "");
    const hint = error.mark ? pastingHint(text, error.mark.line) : "";
    const place = { file, ...(error.mark && { line: error.mark.line + 1, column: error.mark.column + 1 }) };
    return fail("invalid-yaml", `This is not valid YAML: ${reason}.${hint}`, { place });
  }
}

export function parseYamlDocuments(text: string, file: string): Json[] {
  return parseYamlStream(text, file).map(({ value }) => value);
}

/** Lets a script with tabs be a block, so that a change to one of its lines is a diff of one line. */
function quoteInvisibles(layout: ScalarLayout): void {
  const { value } = layout.node;
  if (value.includes("\n") && !/[\x7F-\x9F\u2028\u2029\uFEFF]|^\s*\t/.test(value)) return;
  DEFAULT_SCALAR_STYLE_RULES.doubleQuoteForInvisibles(layout);
}

function quoteTrailingSpace(layout: ScalarLayout): void {
  if (/\s\n$|[^\S\n]$/.test(layout.node.value.slice(-2))) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

/**
 * One document that kubectl reads back as `value`, with no folding and no anchors. With `trimmable`, that holds too
 * when space at the document's end is added or cut.
 */
export function dumpYaml(value: Json, { trimmable = false } = {}): string {
  schema ??= createKubectlSchema();
  const scalarStyleRules = Object.values({ ...DEFAULT_SCALAR_STYLE_RULES, doubleQuoteForInvisibles: quoteInvisibles });
  if (trimmable) scalarStyleRules.push(quoteTrailingSpace);
  return dump(value, {
    schema,
    scalarStyleRules,
    lineWidth: -1,
    noRefs: true,
    quoteStyle: "double",
    skipInvalid: true,
  });
}
