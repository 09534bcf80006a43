import { releaseOptionsSchema, stepOptionsSchema } from "@fairlead/model";
import * as z from "zod";
import { patcherSchema } from "../patches/schema.ts";
import { appSchema } from "../steps/app/schema.ts";
import * as loaded from "./schema.ts";

const { clustersSchema, targetSchema, workspaceSchema } = loaded;
/** Loading leaves these fields to be checked where they are used. Editors and readers want them whole. */
const stepSchema = loaded.stepSchema.extend({
  app: appSchema.optional().describe("A service, job or cron job. [Apps](apps.md) explains it."),
  patches: z
    .union([patcherSchema, z.array(patcherSchema)])
    .optional()
    .describe(String(loaded.stepSchema.shape.patches.description)),
});
const projectSchema = loaded.projectSchema.extend({
  steps: z.array(stepSchema).describe(String(loaded.projectSchema.shape.steps.description)),
});

type Schema = z.core.JSONSchema.JSONSchema;

const EXPRESSION: Schema = { type: "string", pattern: "\\$\\{\\{" };
const TYPE_NAMES: Record<string, string> = { object: "mapping", integer: "whole number", string: "text" };

function toJsonSchema(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { target: "draft-7" }) as Schema;
}

function fieldsOf(schema: Schema): [string, Schema][] {
  return Object.entries(schema.properties ?? {}) as [string, Schema][];
}

function allowExpressions(schema: Schema): Schema {
  if (schema.type === "string" && !schema.pattern && !schema.enum) return schema;
  const { description, ...own } = schema;
  if (own.items) own.items = allowExpressions(own.items as Schema);
  if (own.properties)
    own.properties = Object.fromEntries(fieldsOf(own).map(([key, field]) => [key, allowExpressions(field)]));
  return { description, anyOf: [own, EXPRESSION] };
}

/** The text of schemas/fairlead.schema.json. */
export function editorSchema(): string {
  const schema = toJsonSchema(projectSchema);
  const step = (schema.properties as { steps: Schema }).steps.items as Required<Schema>;
  for (const [key, field] of fieldsOf(step)) {
    if (key !== "name" && key !== "dependsOn") step.properties[key] = allowExpressions(field);
  }
  return `${JSON.stringify({ title: "fairlead.yaml", ...schema }, null, 2)}\n`;
}

function typeOf(schema: Schema): string {
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => `\`${value}\``).join(" or ");
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(typeOf))].join(" or ");
  if (schema.type === "array") return `list of ${typeOf(schema.items as Schema)}`;
  return TYPE_NAMES[String(schema.type)] ?? String(schema.type);
}

function rowsOf(schema: Schema, prefix: string, flat: string[] = []): string[] {
  if (schema.items) return rowsOf(schema.items as Schema, prefix.replace(/\.$/, "[]."));
  if (schema.oneOf) return schema.oneOf.flatMap((choice) => rowsOf(choice, prefix));
  if (schema.anyOf?.at(-1)?.type === "null") return rowsOf(schema.anyOf[0] as Schema, prefix);
  return fieldsOf(schema).flatMap(([key, field]) => [
    `| \`${prefix}${key}\` | ${typeOf(field)} | ${schema.required?.includes(key) ? "yes" : ""} | ${field.description ?? ""} |`,
    ...(flat.includes(key) ? [] : rowsOf(field, `${prefix}${key}.`)),
  ]);
}

function section(title: string, lead: string, shape: z.ZodRawShape, elsewhere: z.ZodRawShape = {}): string {
  const own = Object.fromEntries(Object.entries(shape).filter(([key]) => !(key in elsewhere)));
  const rows = rowsOf(toJsonSchema(z.object(own)), "", ["steps", "preview", "app", "targets"]);
  return [`## ${title}`, "", lead, "", "| Field | Type | Required | Meaning |", "|---|---|---|---|", ...rows].join(
    "\n",
  );
}

/** The text of docs/reference.md. */
export function referencePage(): string {
  const { client, backend } = projectSchema.shape;
  const release = { ...releaseOptionsSchema.shape, client, backend };
  const options = { ...stepOptionsSchema.shape, ...release };
  const parts = [
    "# fairlead.yaml reference",
    "<!-- Generated from the schema. To update: npm test -- packages/render/src/project/reference.test.ts --update -->",
    "[Projects](projects.md) explains how these fields work together.",
    section("Project", "The top level. It also takes step options and release options.", projectSchema.shape, options),
    section(
      "Target",
      "A value of `targets`. It also takes step options and release options.",
      targetSchema.shape,
      options,
    ),
    section(
      "Step",
      "An item of `steps`, with exactly one source. It also takes step options. Any value but `name` and `dependsOn` may be an expression.",
      stepSchema.shape,
      options,
    ),
    section("App", "A step's `app`. [Apps](apps.md) explains it.", appSchema.shape),
    section("Patcher", "A step's `patches`. [Modules](modules.md#patches) explains it.", patcherSchema.shape),
    section(
      "Step options",
      "A step's setting beats its target's, which beats the project's. Lists are joined, the step's items first.",
      stepOptionsSchema.shape,
    ),
    section("Release options", "A target's setting beats the project's.", release),
    section(
      "Clusters",
      "`clusters.yaml`, which a target's `clusters` selects from.",
      clustersSchema.shape.clusters.valueType.unwrap().shape,
    ),
    section(
      "Workspace",
      "`workspaces/NAME.yaml`. Its `backend` beats the project's, but not the target's.",
      workspaceSchema.shape,
    ),
  ];
  return `${parts.join("\n\n")}\n`;
}
