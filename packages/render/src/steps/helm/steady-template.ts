import { TOKEN_MARK, TOKEN_PATTERN } from "@fairlead/model";
import { rewriteCalls } from "./template-calls.ts";

/** Shapes have the first. The second differs from it in every unit, and in daylight saving. */
export const STEADY_TIMES = ["2001-02-03T04:00:00Z", "2012-07-25T17:36:47.123456789Z"] as const;

/** Defines what the rewritten calls include. */
export const steadyHelpers = (time: string): string => `
{{- define "fairlead.now" }}${time}{{ end -}}
{{- define "fairlead.offset" }}${time === STEADY_TIMES[0] ? 0 : 1}{{ end -}}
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
  [/^randInt$/, " | toJson | adler32sum | atoi | add (include `fairlead.offset` 0) | int"],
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

function standInFor(word: string): [head: string, tail?: string] {
  if (word === "keys") return [word, " | sortAlpha"];
  const tail = STAND_INS.find(([name]) => name.test(word))?.[1];
  return tail ? [`list \`${word}\``, tail] : [CONSTANTS.get(word) ?? word];
}

/** The Go template with a stand-in for each call that gives another result every time. */
export function steadyTemplate(template: string): string {
  return rewriteCalls(template, standInFor);
}
