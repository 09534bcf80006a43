import type { JsonObject } from "@fairlead/model";
import * as z from "zod";

export const NAMESPACE = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;

export const namespaceSchema = z.string().regex(NAMESPACE, "must be up to 63 lower-case letters, digits and dashes");

export const pathSchema = z.string().min(1);

/** Its values come from the YAML reader or from CEL, so they are JSON already. */
export const mappingSchema = z.record(z.string(), z.unknown()) as unknown as z.ZodType<JsonObject>;
