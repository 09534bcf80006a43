import { expect, test } from "vitest";
import { steadyTemplate } from "./steady-template.ts";

test.each([
  ["{{- randAlphaNum 8 -}}", "{{- list `randAlphaNum` 8 | include `fairlead.token` -}}"],
  [
    '{{ bcrypt (printf ")|}}" .a) | quote }}',
    '{{ list `bcrypt` (printf ")|}}" .a)  | include `fairlead.token`| quote }}',
  ],
  ["{{ range (keys .a) }}", "{{ range (keys .a | sortAlpha) }}"],
  ["{{ print uuidv4 1 }}", "{{ print (list `uuidv4` | include `fairlead.token`) 1 }}"],
])("%s gets a stand-in", (template, steady) => {
  expect(steadyTemplate(template)).toBe(steady);
});

test.each([
  "now {{ .now }} {{ $keys.now }} keys",
  '{{ "now" `uuidv4` }}',
  "{{/* don't call now }} */}}",
  "{{ unclosed ( ",
])("%s stays", (template) => {
  expect(steadyTemplate(template)).toBe(template);
});
