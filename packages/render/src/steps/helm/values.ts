import { dumpYaml, fail, isObject, type Json, type JsonObject, parseYamlDocuments } from "@fairlead/model";
import { allOrProblems } from "../../problems.ts";
import { reportCredentials } from "../../secrets.ts";
import { decrypt, isEncrypted } from "../../sops.ts";
import { mergeDeep, stringsIn } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";
import type { ChartConfig } from "./schema.ts";

/** Shorter values are masked only where quoted, or little of Helm's message would be left. */
const MIN_MASKED_LENGTH = 4;

export interface Values {
  /** All of `documents`, merged as Helm merges them, since only one file can be its standard input. */
  text: string;
  /** Those of each values file, and last the step's own values. */
  documents: Json[];
  /** Those that were decrypted. */
  secrets: string[];
}

export function valuesOf(documents: Json[], secrets: string[] = []): Values {
  return { text: dumpYaml((documents as JsonObject[]).reduce(mergeDeep, {})), documents, secrets };
}

function withoutNulls(values: JsonObject): JsonObject {
  const kept = Object.entries(values).filter(([, value]) => value !== null);
  return Object.fromEntries(kept.map(([key, value]) => [key, isObject(value) ? withoutNulls(value) : value]));
}

export async function readValues(config: ChartConfig, context: StepContext): Promise<Values> {
  const { valuesFiles = [], allowNullValues = true } = config;
  const values = allowNullValues ? (config.values ?? {}) : withoutNulls(config.values ?? {});
  const { checkout, directory, once, onSecret } = context;
  const reads = valuesFiles.map(async (written) => {
    const path = checkout.resolve(directory, written);
    return once(["helm values", checkout.root, path], async () => {
      const [file, saved] = [checkout.nameOf(path), checkout.read(path)];
      const written = parseYamlDocuments(saved, file);
      const clear = written.some(isEncrypted)
        ? await decrypt({ file, text: saved, documents: written }, context)
        : undefined;
      const documents = clear ? parseYamlDocuments(clear.text, file) : written;
      reportCredentials(documents, onSecret);
      if (!documents.every(isObject)) fail("invalid-values", "A values file must hold a mapping.", { place: { file } });
      return { documents, secrets: clear?.secrets.flat() ?? [] };
    });
  });
  reportCredentials(values, onSecret);
  const files = await allOrProblems(reads);
  return valuesOf(
    [...files.flatMap(({ documents }) => documents), values],
    files.flatMap(({ secrets }) => secrets),
  );
}

/** Helm quotes values in its errors, and which of them a template would have put in a Secret is unknown. */
export function maskValues(message: string, { documents }: Values): string {
  const forms = [...stringsIn(documents)].flatMap(([value]) => {
    if (value.length < MIN_MASKED_LENGTH) return value ? [`"${value}"`, `'${value}'`] : [];
    const lines = value.split("\n").map((line) => line.trim());
    const encodings = [JSON.stringify(value).slice(1, -1), Buffer.from(value).toString("base64")];
    return [value, ...encodings, ...lines.filter((line) => line.length >= MIN_MASKED_LENGTH)];
  });
  return forms.sort((a, b) => b.length - a.length).reduce((text, form) => text.replaceAll(form, "***"), message);
}
