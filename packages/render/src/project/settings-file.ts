import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fail, type IndexPath, type Json, parseYamlStream, readText } from "@fairlead/model";
import type * as z from "zod";
import type { Checkout } from "../checkout.ts";
import { RESPELLED } from "../problems.ts";
import type { Source } from "../source.ts";
import { type Finding, parseValid, throwFindings } from "./validate.ts";

export interface Settings {
  value: Json;
  source: Source;
  /** What no schema can see. */
  findings: Finding[];
}

/** No schema says whether these are text, and they often become part of some. */
const MAY_BE_TEXT = [
  /^(?!steps\.)(?:.*\.)?args\./,
  /^context\./,
  /^steps\.\d+\.app\.(?:targets\.\d+\.)?config\.[^.]+$/,
  /(?:tag|version)$/i,
];

function parseSettings(source: Source): Settings {
  const [first, second] = parseYamlStream(source.text, source.file, { strictKeys: true });
  if (second) {
    const place = { file: source.file, line: second.line };
    fail("invalid-project", "A second YAML document starts here. This file holds only one.", { place });
  }
  const { value = {}, respelled = [] } = first ?? {};
  const mayBeText = (path: IndexPath): boolean => MAY_BE_TEXT.some((place) => place.test(path.join(".")));
  const message = `${RESPELLED}. If it is text, put it in quotes`;
  return { value, source, findings: respelled.filter(mayBeText).map((path) => ({ path, message })) };
}

export function readSettings(checkout: Checkout, path: string): Settings {
  return parseSettings({ file: checkout.nameOf(path), text: checkout.read(path) });
}

/** Reads a front end's own file, by the rules and with the messages of a fairlead.yaml. */
export async function readValidFile<Valid>(schema: z.ZodType<Valid>, file: string): Promise<Valid> {
  const { value, source, findings } = parseSettings({ file, text: readText(file) });
  const valid = await parseValid(schema, value, source);
  await throwFindings(findings, source);
  return valid;
}

/** The nearest `NAME.yaml` or `NAME.yml`, from `folder` up to the repository's root. */
export function findSettings(checkout: Checkout, folder: string, name: string): string | undefined {
  const file = [`${name}.yaml`, `${name}.yml`].find((way) => existsSync(join(folder, way)));
  if (file) return checkout.resolve(folder, file);
  return checkout.isTop(folder) ? undefined : findSettings(checkout, dirname(folder), name);
}
