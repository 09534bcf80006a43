import { unescape as percentDecoded } from "node:querystring";
import { schemeOf } from "./reference.ts";
import { WordList } from "./word-list.ts";

export const MASK = "(secret)";

/** Shorter values occur everywhere by chance. They are still hidden inside a Secret. */
export const MIN_SECRET_LENGTH = 4;
/** Below this, a value counts only as a whole word. */
export const MIN_EMBEDDED_LENGTH = 8;
/** A line of a secret file that is quoted alone. Shorter ones are mostly syntax. */
const MIN_LINE_LENGTH = 16;
/** Longer spellings are sought piece by piece, or one that repeats itself would be compared whole at every character. */
const PIECE_LENGTH = 256;
const URL_PASSWORD = /:\/\/[^\s:@/]*:([^\s@/]+)@/g;
const KEYWORDS = new Set(["true", "false", "null", "none"]);
const WORD_CHARACTER = /[A-Za-z0-9]/;

/** The characters that encode the value whatever bytes surround it, for each of its three alignments. */
function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
}

function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  const quoted = JSON.stringify(value).slice(1, -1);
  // Go's JSON encoder, and so Helm's toJson and the API server, escapes these three too.
  const goQuoted = quoted.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  const encoded = [
    bytes.toString("base64"),
    ...base64Cores(bytes).filter((core) => core.length >= MIN_EMBEDDED_LENGTH),
  ];
  const urlSafe = encoded.map((text) => text.replaceAll("+", "-").replaceAll("/", "_"));
  const inPath = encodeURIComponent(bytes.toString());
  const inForm = new URLSearchParams({ v: value }).toString().slice("v=".length);
  // Go's QueryEscape, and so Helm's urlquery, differs from a browser's form in two characters.
  const inGoQuery = inForm.replaceAll("*", "%2A").replaceAll("%7E", "~");
  return [value, quoted, goQuoted, value.replaceAll("'", "''"), inPath, inForm, inGoQuery, ...encoded, ...urlSafe];
}

/** They overlap, so that their finds are joined. */
function piecesOf(spelling: string): string[] {
  const pieces = [spelling.slice(-PIECE_LENGTH)];
  for (let at = 0; at + PIECE_LENGTH < spelling.length; at += PIECE_LENGTH - 1)
    pieces.push(spelling.slice(at, at + PIECE_LENGTH));
  return pieces;
}

function counts(text: string, start: number, end: number): boolean {
  if (end - start >= MIN_EMBEDDED_LENGTH) return true;
  return !WORD_CHARACTER.test(text.charAt(start - 1)) && !WORD_CHARACTER.test(text.charAt(end));
}

/** Knows a run's secret values and hides them wherever they turn up: plain, quoted, in a URL or in base64. */
export class Masker {
  readonly #values = new Set<string>();
  readonly #names = new Set<string>();
  #spellings = new WordList();
  /** The values, trimmed, that `#spellings` holds. */
  readonly #spelled = new Set<string>();
  /** Values wait here for the next search. */
  #waiting: string[] = [];

  add(value: string): void {
    // A reference only names a secret, and errors must be able to quote it.
    if (this.#values.has(value) || schemeOf(value)) return;
    this.#values.add(value);
    this.#waiting.push(value);
    // A client that cannot connect prints the parts of its URL, or the URL with another host.
    for (const [, password = ""] of value.matchAll(URL_PASSWORD)) {
      this.add(password);
      this.add(percentDecoded(password));
    }
  }

  /** Marks a resource's name. Ids show it anyway, so masking it would only reveal that some secret equals it. */
  addName(name: string): void {
    this.#names.add(name);
    if (!this.#spelled.has(name)) return;
    this.#spelled.clear();
    this.#spellings = new WordList();
    this.#waiting = [...this.#values];
  }

  get isEmpty(): boolean {
    return this.#values.size === 0;
  }

  /** `maskFor` chooses what stands in for each stretch that is hidden. */
  text(text: string, maskFor: (hidden: string) => string = () => MASK): string {
    let masked = "";
    let copied = 0;
    for (const [start, end] of this.#find(text)) {
      masked += text.slice(copied, start) + maskFor(text.slice(start, end));
      copied = end;
    }
    return masked + text.slice(copied);
  }

  /** Overlapping finds are joined, so that no part of either shows. */
  #find(text: string): [number, number][] {
    if (this.#waiting.length > 0) for (const value of this.#waiting.splice(0)) this.#spell(value);
    const found: [number, number][] = [];
    if (this.#spelled.size === 0) return found;
    for (let start = 0; start + MIN_SECRET_LENGTH <= text.length; start++) {
      const end = start + this.#spellings.longestAt(text, start, counts);
      if (end === start) continue;
      const last = found.at(-1);
      if (last && start < last[1]) last[1] = Math.max(last[1], end);
      else found.push([start, end]);
    }
    return found;
  }

  #spell(value: string): void {
    const trimmed = value.trim();
    if (trimmed.length < MIN_SECRET_LENGTH || KEYWORDS.has(trimmed) || this.#names.has(trimmed)) return;
    this.#spelled.add(trimmed);
    const lines = trimmed.split("\n").map((line) => line.trim());
    const forms = [...new Set([value, trimmed])].flatMap(spellings);
    const wholes = new Set([...forms, ...lines.filter((line) => line.length >= MIN_LINE_LENGTH)]);
    for (const piece of new Set([...wholes].flatMap(piecesOf))) this.#spellings.add(piece);
  }
}
