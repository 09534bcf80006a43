/** A string, a character, a comment, an action's end, a word, or any other one character. */
const LEXEME = /"(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])'|\/\*.*?\*\/|\s-\}\}|\}\}|[$.\w]+|./sy;

/** What replaces a word of `template` that ends at `at`, and what must follow its arguments. */
export type Rewrite = (word: string, at: number, template: string) => [head: string, tail?: string];

/** A Go template's actions and the texts between them, each as it is written and with its calls rewritten. */
export function* rewrittenPieces(template: string, rewrite: Rewrite): Generator<[written: string, rewritten: string]> {
  let at = 0;
  for (let open = template.indexOf("{{"); open >= 0; open = template.indexOf("{{", at)) {
    yield [template.slice(at, open), template.slice(at, open)];
    let action = "{{";
    at = open + 2;
    /** One for each open parenthesis, and one for the action. */
    const tails = [""];
    while (at < template.length && tails.length > 0) {
      LEXEME.lastIndex = at;
      const [lexeme] = LEXEME.exec(template) as RegExpExecArray;
      at += lexeme.length;
      const closes = lexeme === ")" || lexeme.endsWith("}}");
      if (closes || lexeme === "|") action += tails.pop();
      if (lexeme === "(" || lexeme === "|") tails.push("");
      const [head, tail] = rewrite(lexeme, at, template);
      if (tail) tails[tails.length - 1] = tail;
      action += head;
    }
    yield [template.slice(open, at), action];
  }
  yield [template.slice(at), template.slice(at)];
}

export function rewriteCalls(template: string, rewrite: Rewrite): string {
  return Array.from(rewrittenPieces(template, rewrite), ([, rewritten]) => rewritten).join("");
}
