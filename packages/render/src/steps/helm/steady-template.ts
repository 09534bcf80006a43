import { TOKEN_MARK, TOKEN_PATTERN } from "@fairlead/model";

/** Shapes have the first. The second differs from it in every unit. */
export const STEADY_TIMES = ["2001-02-03T04:00:00Z", "2012-11-25T17:36:47Z"] as const;

/** Defines what the rewritten calls include. */
export const steadyHelpers = (time: string): string => `
{{- define "fairlead.now" }}${time}{{ end -}}
{{- define "fairlead.token" -}}
{{- $call := toJson . -}}
{{- sha256sum $call }}${TOKEN_MARK}{{ regexFindAll "${TOKEN_PATTERN}" $call -1 | uniq | join "" -}}
{{- end -}}
{{- define "fairlead.pair" -}}
{{- dict "Cert" (include "fairlead.token" (append . "Cert")) "Key" (include "fairlead.token" (append . "Key")) | toJson -}}
{{- end -}}
{{- define "fairlead.cut" -}}
{{- if regexMatch "(?i)${TOKEN_PATTERN}" (last .) }}{{ toJson . | sha256sum }}${TOKEN_MARK}
{{- else if eq (first .) "trunc" }}{{ trunc (index . 1) (last .) }}
{{- else if eq (first .) "abbrev" }}{{ abbrev (index . 1) (last .) }}
{{- else if eq (first .) "substr" }}{{ substr (index . 1) (index . 2) (last .) }}
{{- else }}{{ abbrevboth (index . 1) (index . 2) (last .) }}
{{- end -}}
{{- end -}}
`;

// Raw strings, since the template may itself stand in a quoted YAML value.
const TEXT = " | include `fairlead.token`";
/** Each function, and what the list of its name and arguments is piped through in its place. */
const STAND_INS: [RegExp, string][] = [
  [/^randInt$/, " | toJson | adler32sum | atoi"],
  [/^(?:rand(?:Alpha|AlphaNum|Ascii|Numeric|Bytes)|shuffle|htpasswd|bcrypt|encryptAES|genPrivateKey)$/, TEXT],
  [/^(?:gen(?:CA|SelfSignedCert|SignedCert)(?:WithKey)?|buildCustomCert)$/, " | include `fairlead.pair` | fromJson"],
  // A token is longer than most values, and would push what is written after it over the edge.
  [/^(?:trunc|substr|abbrev|abbrevboth)$/, " | include `fairlead.cut`"],
];
/** These take no arguments, so they may stand anywhere. */
const CONSTANTS = new Map([
  ["uuidv4", `(list \`uuidv4\`${TEXT})`],
  ["now", "(include `fairlead.now` 0 | toDate `2006-01-02T15:04:05Z07`)"],
]);
/** A string, a character, a comment, an action's end, a word, or any other one character. */
const LEXEME = /"(?:\\.|[^"\\\n])*"|`[^`]*`|'(?:\\.|[^'\\\n])'|\/\*.*?\*\/|\s-\}\}|\}\}|[$.\w]+|./sy;

/** What replaces a word, and what must follow its arguments. */
function standInFor(word: string): [head: string, tail?: string] {
  if (word === "keys") return [word, " | sortAlpha"];
  const tail = STAND_INS.find(([name]) => name.test(word))?.[1];
  return tail ? [`list \`${word}\``, tail] : [CONSTANTS.get(word) ?? word];
}

/** The Go template with a stand-in for each call that gives another result every time. */
export function steadyTemplate(template: string): string {
  let result = "";
  let at = 0;
  for (let open = template.indexOf("{{"); open >= 0; open = template.indexOf("{{", at)) {
    result += template.slice(at, open + 2);
    at = open + 2;
    /** One for each open parenthesis, and one for the action. */
    const tails = [""];
    while (at < template.length && tails.length > 0) {
      LEXEME.lastIndex = at;
      const [lexeme] = LEXEME.exec(template) as RegExpExecArray;
      at += lexeme.length;
      const closes = lexeme === ")" || lexeme.endsWith("}}");
      if (closes || lexeme === "|") result += tails.pop();
      if (lexeme === "(" || lexeme === "|") tails.push("");
      const [head, tail] = standInFor(lexeme);
      if (tail) tails[tails.length - 1] = tail;
      result += head;
    }
  }
  return result + template.slice(at);
}
