import * as z from "zod";
import { mappingSchema } from "../field-schemas.ts";

/** Names that go into a Service's name. */
export const dnsNameSchema = z
  .string()
  .regex(
    /^[a-z](?:[a-z0-9-]{0,61}[a-z0-9])?$/,
    "must be lower-case letters, digits and dashes, and start with a letter",
  );

export const textMapSchema = z.record(z.string(), z.string());

export const portNumberSchema = z.int().min(1).max(65535);

export const protocolSchema = z.enum(["TCP", "UDP", "SCTP"]);

const quantitiesSchema = z.record(z.string(), z.union([z.string(), z.number()], "must be a quantity, such as 250m"));

export const resourcesSchema = z.strictObject({
  requests: quantitiesSchema.optional().describe("What is reserved, by resource name."),
  limits: quantitiesSchema.optional().describe("What may not be exceeded, by resource name."),
});

export const envVarShape = {
  name: z.string().min(1).describe("The variable's name."),
  value: z.string().optional().describe("Its value."),
  valueFrom: mappingSchema.optional().describe("Its source, as in a container."),
};

/** `my-db` as it begins the name of a variable: `MY_DB`. */
export function variableName(...words: string[]): string {
  return words.join("_").toUpperCase().replace(/\W/g, "_");
}
