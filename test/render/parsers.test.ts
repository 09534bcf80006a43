import {
  compileCel,
  FairleadError,
  formatId,
  parseDuration,
  parseId,
  parsePath,
  parseYamlDocuments,
} from "@fairlead/model";
import { imageName, parseArgs, parseImages } from "@fairlead/render";
import { secretResolver } from "@fairlead/stores";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Expressions } from "../../packages/render/src/expressions.ts";

const seeded = { seed: 1, numRuns: 500 };
const fill = (text, args = {}) => new Expressions().evaluate(text, { args }, { file: "fairlead.yaml", text: "" });
const resolve = (reference) =>
  secretResolver(async () => ({ label: "a store", read: async (name, version) => ({ asked: [name, version ?? ""] }) }))(
    reference,
  );

/** Random text seldom gets past a parser's first check, so most of it is made of the parser's own words. */
function soup(words) {
  const word = fc.oneof(
    { weight: 9, arbitrary: fc.constantFrom(...words) },
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  return fc.array(word, { maxLength: 14, size: "max" }).map((parts) => parts.join(""));
}

const CEL = "args|.|a|?|1|-|/|0|+|'|\"|'''|\\|[|]|{|}|(|)|,|:| |null|1u|b'a'|.map(a,|size(|9223372036854775807".split(
  "|",
);
const YAML =
  "a|: |- |? |\n|\n  |&a |*a|<<: |[|]|{|}|,|'|\"|\\|#|!!int |!!binary |!a |>|---\n|...\n|\t|0x|1e999|__proto__".split(
    "|",
  );

test.for([
  ["ids", parseId, ["v1", "apps/", ":", ":", "Role", "ClusterRole", "a", "."]],
  ["durations", parseDuration, ["1", "0", ".", "9999999999", "h", "m", "s", "ms", "-", "e"]],
  ["paths", parsePath, ["a", ".", "[", "]", '["', '"]', "\\", "\\u00", "=", ",", "*", "0", "__proto__"]],
  ["references", (text) => resolve(`ref://${text}`), ["a", "/", ".", "..", "%", "%2F", "?version=", "asked", "#", "0"]],
  ["args", (text) => parseArgs([`a${text}`]), ["=", "=", ".", ...YAML]],
  ["images", (text) => parseImages([text]), ["a", "=", ":", "/", "@", "sha256:", "1", ".", " "]],
  ["CEL", async (text) => (await compileCel(text))({ args: { a: [1] } }), CEL],
  ["texts with expressions", fill, ["${{", "${{", "}}", "}}", "$", ...CEL]],
  ["YAML", (text) => parseYamlDocuments(text, "a.yaml"), YAML],
])("any text is read, or refused with a message: %s", async ([, parse, words]) => {
  const check = async (text) => {
    try {
      await parse(text);
    } catch (error) {
      expect(error).toBeInstanceOf(FairleadError);
    }
  };
  await fc.assert(fc.asyncProperty(soup(words), check), seeded);
});

test("a duration is the sum of its parts", async () => {
  const check = (h, m, s, ms) =>
    void expect(parseDuration(`${h}h${m}m${s}.5s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + 500 + ms);
  await fc.assert(fc.property(fc.nat(500), fc.nat(999), fc.nat(999), fc.nat(9999), check), seeded);
});

test("an id reads back, with any colons in a name that may hold them", async () => {
  const name = fc.stringMatching(/^[a-z:.][a-z:.-]*$/);
  const apiVersion = fc.constantFrom("v1", "rbac.authorization.k8s.io/v1");
  const ref = fc.oneof(
    fc.record({ apiVersion, kind: fc.constant("Role"), namespace: fc.stringMatching(/^[a-z][a-z-]*$/), name }),
    fc.record({ apiVersion, kind: fc.constantFrom("ClusterRole", "ClusterRoleBinding"), name }),
  );
  await fc.assert(
    fc.property(ref, (value) => void expect(parseId(formatId(value))).toEqual(value)),
    seeded,
  );
});

test("a reference asks for the name and version that it encodes, and never for one outside the store", async () => {
  const text = soup(["a", "/", ".", "..", "?", "%", "&", "#"]).filter(Boolean);
  const check = async (name, version) => {
    const read = resolve(`ref://${encodeURIComponent(name)}/asked?version=${encodeURIComponent(version)}`);
    if (/(?:^|\/)\.\.?(?:\/|$)/.test(name)) await expect(read).rejects.toThrow("is not a reference");
    else expect(JSON.parse((await read).value)).toEqual([name, version]);
  };
  await fc.assert(fc.asyncProperty(text, text, check), seeded);
});

test("braces and quotes stay text, in an expression's string and in an arg", async () => {
  const check = async (text) =>
    void expect(await fill(`<\${{ ${JSON.stringify(text)} }}|\${{ args.a }}>`, { a: text })).toBe(`<${text}|${text}>`);
  await fc.assert(fc.asyncProperty(soup(["${{", "}}", "}", "{", '"', "'", "'''", "\\", "$", "\n"]), check), seeded);
});

test("an image's name is what is left without its tag and digest, whatever its registry", async () => {
  const registry = fc.constantFrom("", "localhost:5000/", "a.example/", "a.example:443/", "[::1]:5000/");
  const path = fc.stringMatching(/^[a-z\d]+(?:[/._-][a-z\d]+)*$/);
  const tag = fc.stringMatching(/^(?::\w[\w.-]*)?(?:@sha256:[\da-f]{64})?$/);
  const check = (host, rest, ending) => {
    const [image, resultImage] = [host + rest, host + rest + ending];
    expect(imageName(resultImage)).toBe(image);
    expect(parseImages([` ${image} = ${resultImage}\r`])).toEqual([{ image, resultImage }]);
  };
  await fc.assert(fc.property(registry, path, tag, check), seeded);
});
