import { defineScalarTag, mapTag, NOT_RESOLVED, Schema, seqTag, strTag } from "js-yaml";
import { isObject } from "./json.ts";

// kubectl reads YAML with go-yaml v2, which follows neither YAML 1.1 nor 1.2 to the letter.

const TAG = "tag:yaml.org,2002:";
const NULL = /^(?:|~|null|Null|NULL)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const SMALL_DECIMAL = /^(?:0|[1-9]\d{0,14})$/;
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9]\d*)$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const STRAY_UNDERSCORE = /(?<!\d)_|_(?!\d)/;
const NUMBER_STARTS = [..."+-.0123456789"];

/** Stands for a plain `<<`. go-yaml lets a merge overwrite the keys above it, which js-yaml's own merge does not. */
const MERGE = Symbol("<<");
const NOT_JSON = Symbol("not finite");
const NOT_JSON_REASON = "JSON has no infinity or NaN, so put the value in quotes";

function resolveInteger(source: string): number | bigint | typeof NOT_RESOLVED {
  if (SMALL_DECIMAL.test(source)) return Number(source);
  const [, sign, digits] = INTEGER.exec(source.replaceAll("_", "").replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined) return NOT_RESOLVED;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  const value = sign === "-" ? -size : size;
  if (value < -(2n ** 63n) || value >= 2n ** (sign ? 63n : 64n)) return NOT_RESOLVED;
  // What overflows a signed 64-bit integer reaches the server as a float.
  return size <= Number.MAX_SAFE_INTEGER || value >= 2n ** 63n ? Number(value) : value;
}

function resolveFloat(source: string): number | symbol {
  if (NOT_FINITE.test(source)) return NOT_JSON;
  if (source.startsWith(".") && STRAY_UNDERSCORE.test(source)) return NOT_RESOLVED;
  const digits = source.replaceAll("_", "");
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) || 0 : NOT_RESOLVED;
}

/** A plain scalar that is read as a number which prints otherwise, as `1.10` and `007` are. */
export function isRespelled(source: string): boolean {
  const integer = resolveInteger(source);
  const value = integer === NOT_RESOLVED ? resolveFloat(source) : integer;
  return typeof value !== "symbol" && String(value) !== source;
}

function merge(into: Record<string, unknown>, sources: unknown): string {
  for (const source of [sources].flat().reverse()) {
    if (!isObject(source)) return "only a mapping, or a list of mappings, can be merged";
    for (const [key, value] of Object.entries(source)) mapTag.addPair(into, key, value);
  }
  return "";
}

function addPair(into: Record<string, unknown>, key: unknown, value: unknown): string {
  if (key === MERGE) return merge(into, value);
  if (key === null) return "a key cannot be null, so put it in quotes";
  if (key === NOT_JSON || value === NOT_JSON) return NOT_JSON_REASON;
  return mapTag.addPair(into, key, value === MERGE ? "<<" : value);
}

function addItem(into: unknown[], item: unknown): string {
  into.push(item === MERGE ? "<<" : item);
  return item === NOT_JSON ? NOT_JSON_REASON : "";
}

const never = (): boolean => false;

export function createKubectlSchema(): Schema {
  const mapping = { ...mapTag, addPair, identify: isObject };
  const sequence = { ...seqTag, addItem };
  const anyOtherTag = { tagName: "", matchByTagPrefix: true, identify: never };
  return new Schema([
    strTag,
    sequence,
    mapping,
    defineScalarTag(`${TAG}null`, {
      implicit: true,
      implicitFirstChars: ["", "~", "n", "N"],
      resolve: (source) => (NULL.test(source) ? null : NOT_RESOLVED),
      identify: (value) => value === null,
    }),
    defineScalarTag(`${TAG}bool`, {
      implicit: true,
      implicitFirstChars: [..."yYnNoOtTfF"],
      resolve: (source) => TRUE.test(source) || (FALSE.test(source) ? false : NOT_RESOLVED),
      identify: (value) => typeof value === "boolean",
    }),
    defineScalarTag(`${TAG}int`, {
      implicit: true,
      implicitFirstChars: NUMBER_STARTS,
      resolve: resolveInteger,
      identify: (value) => typeof value === "bigint" || Number.isSafeInteger(value),
    }),
    defineScalarTag(`${TAG}float`, {
      implicit: true,
      implicitFirstChars: NUMBER_STARTS,
      resolve: resolveFloat,
      identify: (value) => typeof value === "number",
      represent: (value: number) => (Number.isInteger(value) ? value.toExponential() : String(value)),
    }),
    defineScalarTag("!merge-key", {
      implicit: true,
      implicitFirstChars: ["<"],
      resolve: (source) => (source === "<<" ? MERGE : NOT_RESOLVED),
      identify: never,
    }),
    defineScalarTag(`${TAG}binary`, { resolve: (source) => Buffer.from(source, "base64").toString(), identify: never }),
    { ...strTag, ...anyOtherTag },
    { ...sequence, ...anyOtherTag },
    { ...mapping, ...anyOtherTag },
  ]);
}
