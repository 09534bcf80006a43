/**
 * The shape of a generated value is what the chart renders in its place when each random function gives a token that
 * depends only on its arguments. So a shape changes exactly when something authored that goes into the value does.
 * A token is a SHA-256 in hex and this mark, followed by the tokens that were among its arguments.
 */
export const TOKEN_MARK = "GenZ";
export const TOKEN_PATTERN = `[0-9a-f]{64}${TOKEN_MARK}`;

/** A template may have changed their case. */
const TOKEN = new RegExp(TOKEN_PATTERN, "gi");
const TOKENS = new RegExp(`((?:${TOKEN_PATTERN})+)`, "gi");
const BASE64 = /[A-Za-z\d+/]{88,}/g;

/** The tokens of one generated part, and the text that stands for them in some value. */
export type Filling = [tokens: string, text: string];

/** Undefined unless `text` is the shape with some text in place of each generated part. */
export function fillingsOf(shape: string, text: string): Filling[] | undefined {
  const [start = "", ...rest] = shape.split(TOKENS);
  if (!text.startsWith(start)) return undefined;
  const fillings: Filling[] = [];
  let at = start.length;
  for (let index = 0; index < rest.length; index += 2) {
    const [tokens, after] = rest.slice(index, index + 2) as [string, string];
    const end = index + 2 < rest.length ? text.indexOf(after, at + 1) : text.length - after.length;
    if (end <= at || !text.startsWith(after, end)) return undefined;
    fillings.push([tokens, text.slice(at, end)]);
    at = end + after.length;
  }
  return at === text.length ? fillings : undefined;
}

function startsOf(text: string, part: string): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) starts.push(at);
  return starts;
}

/**
 * For a `text` that no longer fits its shape. A part is found by its length in `sample`, all the text on one side of it
 * and the nearest character on the other. Undefined unless that tells every part.
 */
export function salvagedFillings(shape: string, text: string, sample: Filling[]): Filling[] | undefined {
  const [pieces, marked] = [`\0${shape}\0`.split(TOKENS), `\0${text}\0`];
  const fillings: Filling[] = [];
  for (let index = 1; index < pieces.length; index += 2) {
    const [before, tokens, after] = pieces.slice(index - 1, index + 2) as [string, string, string];
    const length = sample.find(([known]) => known === tokens)?.[1].length;
    if (length === undefined) return undefined;
    const starts = [
      ...startsOf(marked, before).map((at) => at + before.length),
      ...startsOf(marked, after).map((at) => at - length),
    ].filter((at) => marked[at - 1] === before.at(-1) && marked[at + length] === after[0]);
    const [found, rival] = new Set(starts.map((at) => marked.slice(at, at + length)));
    if (found === undefined || rival !== undefined) return undefined;
    fillings.push([tokens, found]);
  }
  return fillings;
}

/** Equal parts are filled in their order. Undefined if one has no filling. */
export function filledShape(shape: string, fillings: Filling[]): string | undefined {
  const left = [...fillings];
  const pieces = shape.split(TOKENS).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const found = left.findIndex(([tokens]) => tokens === piece);
    return found < 0 ? undefined : left.splice(found, 1)[0]?.[1];
  });
  return pieces.includes(undefined) ? undefined : pieces.join("");
}

/** `plain` ones stand in the value as they are. `derived` ones went into a hash, a certificate or an encoding. */
export function tokensOf(shape: string): { plain: string[]; derived: string[] } {
  const runs = (shape.match(TOKENS) ?? []).map((run) => run.match(TOKEN) ?? []);
  const encoded = (shape.replace(TOKENS, " ").match(BASE64) ?? []).map((text) =>
    Buffer.from(text, "base64").toString(),
  );
  return {
    plain: runs.filter((run) => run.length === 1).flat(),
    derived: [...runs.filter((run) => run.length > 1).flat(), ...(encoded.join(" ").match(TOKEN) ?? [])],
  };
}

/** Enough of a token is left to show an edit, and too little to test a guess at an argument. */
export function readableShape(shape: string): string {
  return shape.replace(TOKENS, (tokens) => `(generated ${tokens.slice(0, 3)})`);
}
