import { schemeOf } from "./reference.ts";

export const MASK = "(secret)";

/** Shorter values occur everywhere by chance. They are still hidden inside a Secret. */
const MIN_LENGTH = 4;
/** Below this, a value counts only as a whole word. */
export const MIN_EMBEDDED_LENGTH = 8;
/** A line of a secret file that is quoted alone. Shorter ones are mostly syntax. */
const MIN_LINE_LENGTH = 16;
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

function prefixCode(text: string, at: number): number {
  const code = (offset: number): number => text.charCodeAt(at + offset) & 0x7f;
  return (code(0) << 21) | (code(1) << 14) | (code(2) << 7) | code(3);
}

function standsAlone(text: string, start: number, end: number): boolean {
  return !WORD_CHARACTER.test(text.charAt(start - 1)) && !WORD_CHARACTER.test(text.charAt(end));
}

/** Knows a run's secret values and hides them wherever they turn up: plain, quoted, in a URL or in base64. */
export class Masker {
  readonly #values = new Set<string>();
  readonly #names = new Set<string>();
  /** Spellings by their first characters, so that a scan is linear however many secrets there are. */
  #index: Map<number, string[]> | undefined;

  add(value: string): void {
    // A reference only names a secret, and errors must be able to quote it.
    if (this.#values.has(value) || schemeOf(value)) return;
    this.#values.add(value);
    this.#index = undefined;
  }

  /** Marks a resource's name. Ids show it anyway, so masking it would only reveal that some secret equals it. */
  addName(name: string): void {
    if (this.#names.has(name)) return;
    this.#names.add(name);
    this.#index = undefined;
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
    this.#index ??= this.#buildIndex();
    const found: [number, number][] = [];
    if (this.#index.size === 0) return found;
    for (let start = 0; start + MIN_LENGTH <= text.length; start++) {
      const candidates = this.#index.get(prefixCode(text, start));
      if (!candidates) continue;
      for (const spelling of candidates) {
        const end = start + spelling.length;
        if (!text.startsWith(spelling, start)) continue;
        if (spelling.length < MIN_EMBEDDED_LENGTH && !standsAlone(text, start, end)) continue;
        const last = found.at(-1);
        if (last && start < last[1]) last[1] = Math.max(last[1], end);
        else found.push([start, end]);
      }
    }
    return found;
  }

  #buildIndex(): Map<number, string[]> {
    const all = new Set<string>();
    for (const value of this.#values) {
      const trimmed = value.trim();
      if (trimmed.length < MIN_LENGTH || KEYWORDS.has(trimmed) || this.#names.has(trimmed)) continue;
      for (const form of new Set([value, trimmed])) for (const spelling of spellings(form)) all.add(spelling);
      for (const line of trimmed.split(/\s*\n\s*/)) if (line.length >= MIN_LINE_LENGTH) all.add(line);
    }
    const index = new Map<number, string[]>();
    for (const spelling of all) {
      const code = prefixCode(spelling, 0);
      const known = index.get(code);
      if (known) known.push(spelling);
      else index.set(code, [spelling]);
    }
    return index;
  }
}
