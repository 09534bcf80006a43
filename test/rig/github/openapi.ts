import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { once } from "@fairlead/model";
import { Ajv } from "ajv";
import type { Untyped } from "../api.ts";
import type { Exchange } from "./server.ts";

const description = once((): Untyped => {
  const text = readFileSync(
    createRequire(import.meta.url).resolve("@octokit/openapi/generated/api.github.com.json"),
    "utf8",
  );
  // Ajv takes `nullable` only beside a `type`, and a discriminator only without a mapping.
  return JSON.parse(text, (key, value) => {
    if (key === "discriminator") return undefined;
    if (value?.nullable !== true || value.type) return value;
    const { nullable: _, ...rest } = value;
    return { anyOf: [{ type: "null" }, rest] };
  });
});

const ajv = once(() =>
  new Ajv({ strict: false, validateFormats: false, validateSchema: false, allErrors: true }).addSchema(
    { components: { schemas: description().components.schemas } },
    "github",
  ),
);

function check(what: string, content: Untyped, value: unknown): string[] {
  const schema = JSON.stringify(content["application/json"].schema).replaceAll('"#/components', '"github#/components');
  const validate = ajv().compile(JSON.parse(schema));
  return validate(value) ? [] : [`${what}: ${ajv().errorsText(validate.errors)}`];
}

function operationOf(route: string): Untyped {
  const [method = "", path = ""] = route.split(" ");
  return description().paths[path]?.[method.toLowerCase()];
}

export function requestViolations({ route, body }: Pick<Exchange, "route" | "body">): string[] {
  const content = operationOf(route).requestBody?.content;
  if (!content) return [];
  const unknown = Object.keys(body).filter((name) => !(name in content["application/json"].schema.properties));
  return [...check(`${route} request`, content, body), ...unknown.map((name) => `${route}: no field ${name}`)];
}

/** Where a successful REST exchange departs from GitHub's published description, which takes a moment to load. */
export function violations({ route, body, answer }: Exchange): string[] {
  const response = operationOf(route)?.responses[answer.status];
  if (!response) return [`${route}: the description has no answer ${answer.status}`];
  return [...check(`${route} answer`, response.content, answer.body), ...requestViolations({ route, body })];
}
