import { isInteger, parse, stringify } from "lossless-json";

/** A `bigint` stands for an integer that a `number` would round. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const LONG_INTEGER = /[:,[]\s*-?\d{16,}\s*[,\]}]/;

function exactNumber(digits: string): number | bigint {
  const value = Number(digits);
  return isInteger(digits) && !Number.isSafeInteger(value) ? BigInt(digits) : value;
}

/** Keeps every digit of large integers. The slower exact parser runs only on text that may hold one. */
export function parseJson<T = Json>(text: string): T {
  return (LONG_INTEGER.test(text) ? parse(text, null, exactNumber) : JSON.parse(text)) as T;
}

export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    // Only a bigint gets here.
    return stringify(value, null, indent) as string;
  }
}

/** Deep equality that ignores key order and keys whose value is undefined. */
export function equalJson(one: Json | undefined, other: Json | undefined): boolean {
  if (one === other) return true;
  if (Array.isArray(one)) {
    return Array.isArray(other) && one.length === other.length && one.every((item, at) => equalJson(item, other[at]));
  }
  if (!isObject(one) || !isObject(other)) return false;
  for (const key in one) if (!equalJson(one[key], ownValue(other, key))) return false;
  for (const key in other) if (other[key] !== undefined && !Object.hasOwn(one, key)) return false;
  return true;
}

/** Users' keys include `constructor` and `toString`. */
export function ownValue(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}
