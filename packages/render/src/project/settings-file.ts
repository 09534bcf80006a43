import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, type Json, parseYamlStream, readText } from "@fairlead/model";
import type * as z from "zod";
import type { Checkout } from "../checkout.ts";
import type { Source } from "../source.ts";
import { parseValid } from "./validate.ts";

function parseSettings(source: Source): { value: Json; source: Source } {
  const [first, second] = parseYamlStream(source.text, source.file, { strictKeys: true });
  if (second) {
    const place = { file: source.file, line: second.line };
    fail("invalid-project", "A second YAML document starts here. This file holds only one.", { place });
  }
  return { value: first?.value ?? {}, source };
}

export function readSettings(checkout: Checkout, path: string): { value: Json; source: Source } {
  return parseSettings({ file: checkout.nameOf(path), text: checkout.read(path) });
}

/** Reads a front end's own file, by the rules and with the messages of a fairlead.yaml. */
export async function readValidFile<Valid>(schema: z.ZodType<Valid>, file: string): Promise<Valid> {
  const { value, source } = parseSettings({ file, text: readText(file) });
  return parseValid(schema, value, source);
}

/** The nearest `NAME.yaml` or `NAME.yml`, from `folder` up to the repository's root. */
export function findSettings(checkout: Checkout, folder: string, name: string): string | undefined {
  const file = [`${name}.yaml`, `${name}.yml`].find((way) => existsSync(join(folder, way)));
  if (file) return checkout.resolve(folder, file);
  return checkout.isTop(folder) ? undefined : findSettings(checkout, dirname(folder), name);
}
