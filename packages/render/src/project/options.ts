import { isObject, type Json } from "@fairlead/model";
import type * as z from "zod";

/** Picks a schema's fields from levels given most specific first. The first value wins, in a mapping key by key; lists are joined. */
export function foldOptions<Options extends object>(schema: z.ZodObject, levels: Options[]): Options {
  const entries = Object.keys(schema.shape).flatMap((key) => {
    const values = levels.map((level) => level[key as keyof Options]).filter((value) => value !== undefined);
    if (isObject(values[0] as Json)) return [[key, Object.assign({}, ...values.toReversed())]];
    return values.length === 0 ? [] : [[key, Array.isArray(values[0]) ? values.flat() : values[0]]];
  });
  return Object.fromEntries(entries);
}
