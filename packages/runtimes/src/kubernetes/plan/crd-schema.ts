import { equalJson, formatPath, type IndexPath, isObject, type Json, type JsonObject, ownValue } from "@fairlead/model";

const IS_TYPE: Record<string, (value: Json) => boolean> = {
  object: isObject,
  array: Array.isArray,
  string: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  integer: (value) => typeof value === "bigint" || Number.isInteger(value),
  number: (value) => typeof value === "bigint" || typeof value === "number",
};
const OBJECT_HEADER = ["apiVersion", "kind", "metadata"];

function* checkFields(object: JsonObject, schema: JsonObject, path: IndexPath): Generator<string> {
  const properties = (schema.properties ?? {}) as JsonObject;
  const isResource = path.length === 0 || schema["x-kubernetes-embedded-resource"] === true;
  for (const [name, value] of Object.entries(object)) {
    if (value === undefined || (isResource && OBJECT_HEADER.includes(name))) continue;
    const declared = ownValue(properties, name) ?? schema.additionalProperties;
    if (isObject(declared)) yield* check(value, declared, [...path, name]);
    else if (!declared && !schema["x-kubernetes-preserve-unknown-fields"]) {
      yield `${formatPath([...path, name])}: field not declared in schema`;
    }
  }
  for (const name of (schema.required ?? []) as string[]) {
    const defaulted = (ownValue(properties, name) as JsonObject | undefined)?.default !== undefined;
    if (ownValue(object, name) === undefined && !defaulted) yield `${formatPath([...path, name])}: Required value`;
  }
}

function* checkScalar(value: Json, schema: JsonObject): Generator<string> {
  const { enum: allowed, minimum, maximum } = schema;
  if (Array.isArray(allowed) && !allowed.some((choice) => equalJson(choice, value))) {
    yield `must be one of ${allowed.join(", ")}`;
  }
  if (typeof value !== "number") return;
  if (typeof minimum === "number" && value < minimum) yield `must be at least ${minimum}`;
  if (typeof maximum === "number" && value > maximum) yield `must be at most ${maximum}`;
}

function* check(value: Json, schema: JsonObject, path: IndexPath): Generator<string> {
  if (value === null) return;
  if (IS_TYPE[String(schema.type)]?.(value) === false) {
    yield `${formatPath(path)}: must be of type ${schema.type}`;
  } else if (isObject(value)) {
    yield* checkFields(value, schema, path);
  } else if (!Array.isArray(value)) {
    for (const fault of checkScalar(value, schema)) yield `${formatPath(path)}: ${fault}`;
  } else if (isObject(schema.items)) {
    for (const [index, item] of value.entries()) yield* check(item, schema.items, [...path, index]);
  }
}

/**
 * Checks a custom resource against a schema that the server does not have yet: unknown and missing fields, types,
 * choices and bounds. Patterns and CEL rules are left to the server, so the change stays unchecked.
 */
export function schemaFaults(object: JsonObject, schema: JsonObject): string[] {
  return [...check(object, schema, [])];
}
