import {
  fail,
  formatPath,
  type Json,
  type JsonObject,
  leavesOf,
  parseYamlStream,
  problemsOf,
  withValue,
  type YamlDocument,
} from "@fairlead/model";
import type { Manifest } from "./documents.ts";
import { RESPELLED } from "./problems.ts";
import { mergeDeep } from "./values.ts";

function parseValue(key: string, text: string): Json {
  const refuse = (why: string): never => fail("bad-arg", `${why} If it is text, quote it: ${key}='VALUE'.`);
  // A password such as `!Pass1` would be a tag on an empty text.
  if (/^\s*!(?!!\w+\s)/.test(text)) refuse(`The arg ${key} starts with !, which is a tag in YAML.`);
  let documents: YamlDocument[];
  try {
    documents = parseYamlStream(text, `the arg ${key}`, { strictKeys: true });
  } catch (error) {
    return refuse(`In ${problemsOf(error)[0]?.message}`);
  }
  if (documents.length > 1) refuse(`The arg ${key} holds several YAML documents.`);
  if (documents[0]?.respelled?.length) refuse(`The arg ${key} ${RESPELLED}.`);
  // Text such as `#fff` is a comment to YAML, but nobody passes a comment.
  return documents[0]?.value ?? (/^\s*(?:null|~)\s*$/i.test(text) ? null : text);
}

/** Reads `key=value` pairs. Values are YAML, dots in keys nest, and later pairs win. */
export function parseArgs(pairs: string[]): JsonObject {
  return pairs.reduce<JsonObject>((args, pair, index) => {
    const key = pair.slice(0, Math.max(0, pair.indexOf("="))).trim();
    const path = key.split(".");
    if (path.includes("")) fail("bad-arg", `Arg number ${index + 1} is not key=value, as in db.replicas=3.`);
    return mergeDeep(args, withValue({}, path, parseValue(key, pair.slice(pair.indexOf("=") + 1))));
  }, {});
}

/** Helm holds every number of its values as a float, and prints one of seven digits or more with an exponent. */
export function refuseFloatSpellings(args: Json | undefined, manifests: Manifest[]): void {
  const isLong = (leaf: Json): boolean => typeof leaf !== "string" && Math.abs(Number(leaf)) >= 1e6;
  for (const { path, leaf } of leavesOf(args, isLong)) {
    const spelling = Number(leaf)
      .toExponential()
      .replace(/\+(\d)$/, "+0$1");
    const holdsIt = (text: Json): boolean => typeof text === "string" && text.includes(spelling);
    if (!manifests.some(({ object }) => leavesOf(object, holdsIt).length > 0)) continue;
    const effect = "so it comes out with an exponent, as 1234567 does as 1.234567e+06";
    fail("bad-arg", `The arg ${formatPath(path)} is a number, ${effect}. Put it in quotes.`);
  }
}
