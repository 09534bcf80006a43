import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fail, type IndexPath, type Json, parseYamlDocuments, requirePrivilege, valueAt } from "@fairlead/model";
import { isDirectory } from "../../checkout.ts";
import { placed, throwIfAny, userProblems } from "../../problems.ts";
import { stringsIn } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";

const FILE_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/** What Kustomize downloads or clones, even where a file of that name exists. */
const REMOTE = /^(?:\w+::|[a-z][a-z\d+.-]*:\/\/|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;
// Kustomize matches field names in any case.
const PLUGIN_FIELD = /^(?:generators|transformers|validators)$/i;
const BASE_FIELD = /^(?:resources|bases|components)$/i;
const FILE_FIELD = /^(?:crds|configurations|patches|patchesStrategicMerge|paths?|files|envs?|targetFilePath)$/i;

const GENERATOR_FIELD = /^(?:files|envs?)$/i;

/** Kustomize expands aliases without limit, so text that has any is held to ours first. */
function checkAliases(text: string, file: string): void {
  const anchors = new Set(text.match(/(?<=&)[\w-]+/g));
  if (anchors.size > 0 && text.match(/(?<=\*)[\w-]+/g)?.some((name) => anchors.has(name)))
    parseYamlDocuments(text, file);
}

export interface Inputs {
  kustomization: string;
  files: Set<string>;
  /** Those of `files` that a secret generator reads. */
  secretFiles: Set<string>;
}

/** Follows every path that Kustomize will, and refuses those that leave the checkout. It builds nothing. */
export function traceInputs(top: string, { checkout, untrusted, allow, onSecret }: StepContext): Inputs {
  const files = new Set<string>();
  const secretFiles = new Set<string>();
  const folders = new Set<string>();

  const visitText = (text: string, file: string, folder: string): void => {
    for (const plugin of parseYamlDocuments(text, file)) visitConfig(plugin, file, folder);
  };

  const visitPath = (written: string, field: string, file: string, folder: string): string | undefined => {
    if (REMOTE.test(written)) {
      if (/^(?:\w+::)?file:/i.test(written)) fail("outside-checkout", "A file:// address leads outside the checkout.");
      if (untrusted)
        fail("untrusted", "A remote base or file is not fetched for an untrusted checkout, such as a fork.");
      requirePrivilege(allow, "downloads");
      return undefined;
    }
    // Kustomize reports what is missing, and knows better which strings are not paths at all.
    if (!existsSync(resolve(folder, written))) return undefined;
    const path = checkout.resolve(folder, written);
    const isPlugin = PLUGIN_FIELD.test(field);
    if (!isDirectory(path)) {
      files.add(path);
      if (isPlugin) visitText(checkout.read(path), checkout.nameOf(path), folder);
      else if (!GENERATOR_FIELD.test(field)) checkAliases(checkout.read(path), checkout.nameOf(path));
    } else if (isPlugin && untrusted) {
      fail("untrusted", `${file} builds its ${field} from a folder, which is refused for an untrusted checkout.`);
    } else if (isPlugin || BASE_FIELD.test(field)) {
      if (isPlugin) requirePrivilege(allow, "plugins");
      visitFolder(path);
    }
    return path;
  };

  const visitString = (text: string, at: IndexPath, isSecret: boolean, file: string, folder: string): void => {
    const field = String(at.findLast((key) => typeof key === "string"));
    const value = /^(?:files|literals)$/i.test(field) ? text.slice(text.indexOf("=") + 1) : text;
    if (isSecret && field === "literals") onSecret(value);
    if (at.some((key) => /^(?:fieldSpecs|fields|\w*labels|\w*annotations)$/i.test(String(key)))) return;
    if (/^patch/i.test(field)) checkAliases(text, file);
    if (PLUGIN_FIELD.test(field) && /\n|^\s*\{/.test(text)) visitText(text, file, folder);
    else if ([PLUGIN_FIELD, BASE_FIELD, FILE_FIELD].some((pattern) => pattern.test(field))) {
      const path = visitPath(value, field, file, folder);
      if (path && isSecret) secretFiles.add(path);
    }
  };

  const visitConfig = (config: Json, file: string, folder: string): void => {
    for (const [text, at] of stringsIn(config)) {
      try {
        const isSecret = at[0] === "secretGenerator" || valueAt(config, ["kind"]) === "SecretGenerator";
        visitString(text, at, isSecret, file, folder);
      } catch (error) {
        throwIfAny(placed(userProblems(error), { file }, String(at[0])));
      }
    }
  };

  const visitFolder = (folder: string): string => {
    const name = FILE_NAMES.find((candidate) => existsSync(join(folder, candidate)));
    if (!name) fail("kustomization-missing", `${checkout.nameOf(folder)} is not a folder with a kustomization.yaml.`);
    const path = checkout.resolve(folder, name);
    if (!folders.has(folder)) {
      folders.add(folder);
      visitText(checkout.read(path), checkout.nameOf(path), folder);
    }
    return path;
  };

  return { kustomization: visitFolder(top), files, secretFiles };
}
