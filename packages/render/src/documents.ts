import {
  checkDensity,
  FairleadError,
  type GeneratedLines,
  type IndexPath,
  isObject,
  type Json,
  type JsonObject,
  lineCounter,
  type Place,
  type Problem,
  parseJson,
  parseYamlStream,
  problem,
  type YamlDocument,
} from "@fairlead/model";
import { throwIfAny, userProblems } from "./problems.ts";
import { type OnSecret, reportSecretValues } from "./secrets.ts";
import { type Source, within } from "./source.ts";

const MAX_JSON_DEPTH = 200;

/** A Kubernetes object as a step gave it. Shared between targets, so never mutated. */
export interface Manifest {
  object: JsonObject & { apiVersion: string; kind: string };
  /** Absent: its step's. */
  place?: Place;
  /** Present when it stands in a user's file as it is. */
  source?: Source;
  unstable?: IndexPath[];
  generatedLines?: Record<string, GeneratedLines>;
  shapes?: Record<string, Json>;
  /** Decrypted values that went into it. */
  secrets?: string[];
  /** Its unstable values are secrets that are meant to be random once. */
  generated?: true;
}

/** Undefined unless the whole text is JSON objects, one after another. */
function parseJsonStream(text: string, file: string): YamlDocument[] | undefined {
  if (!/^\s*\{\s*"/.test(text)) return undefined;
  checkDensity(text, file);
  const documents: YamlDocument[] = [];
  const lineAt = lineCounter(text);
  let depth = 0;
  let start = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "{" || character === "[") {
      if (++depth > MAX_JSON_DEPTH) return undefined;
    } else if ((character === "}" || character === "]") && --depth === 0) {
      const json = text.slice(start, index + 1);
      try {
        documents.push({ value: parseJson(json), line: lineAt(start + json.search(/\S/)) });
      } catch {
        return undefined;
      }
      start = index + 1;
    }
  }
  return text.slice(start).trim() === "" ? documents : undefined;
}

/** Reads YAML or JSON, and reports the Secret values in it before anything can fail on them. */
export function parseDocuments(text: string, file: string, onSecret: OnSecret): YamlDocument[] {
  const documents = parseJsonStream(text, file) ?? parseYamlStream(text, file);
  for (const { value } of documents) reportSecretValues(value, onSecret);
  return documents;
}

/** The objects of one document: itself, or the items of a list kind. */
export function manifestsOf(value: Json, source: Source): Manifest[] {
  const place = { file: source.file, line: source.line };
  const { apiVersion, kind, items, metadata } = isObject(value) ? value : ({} as JsonObject);
  const isListKind = typeof kind === "string" && kind.endsWith("List");
  // A custom kind may end in List too, but such an object has a name.
  if (isListKind && (Array.isArray(items) || !(isObject(metadata) && metadata.name)) && items !== undefined) {
    if (items === null) return [];
    // The server leaves the type off the items of a list such as RoleList.
    const typed = (item: Json): Json =>
      isObject(item) && !item.kind && !item.apiVersion ? { apiVersion, kind: kind.slice(0, -4), ...item } : item;
    if (Array.isArray(items))
      return items.flatMap((item, at) => manifestsOf(typed(item), within(source, ["items", at])));
  }
  const missing = Object.entries({ apiVersion, kind }).filter(([, field]) => typeof field !== "string" || !field);
  if (missing.length === 0) return [{ object: value as Manifest["object"], place, source }];
  const subject = source.path ? `Item ${Number(source.path.at(-1)) + 1} of this list` : "This document";
  const lack = isObject(value) ? `it has no ${missing.map(([key]) => key).join(" and no ")}` : "it is not a mapping";
  const message = `${subject} is not a Kubernetes object: ${lack}. Correct it, or move it out of the step.`;
  throw new FairleadError(problem("not-an-object", message, { place }));
}

/** Reads what a program printed. Its lines are no place that users can open, so all goes to `place`, or else the step. */
export function manifestsOfOutput(
  text: string,
  label: string,
  place: Place | undefined,
  onSecret: OnSecret,
): Manifest[] {
  const problems: Problem[] = [];
  const attempt = <T>(read: () => T[]): T[] => {
    try {
      return read();
    } catch (error) {
      problems.push(
        ...userProblems(error).map(({ code, message }) => problem(code, `In the output of ${message}`, { place })),
      );
      return [];
    }
  };
  const manifests = attempt(() => parseDocuments(text, label, onSecret)).flatMap(({ value, line }) =>
    attempt(() => manifestsOf(value, { file: label, text, line })),
  );
  throwIfAny(problems);
  return manifests.map(({ object }) => ({ object, place }));
}
