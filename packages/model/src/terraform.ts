import { isObject, type Json, type JsonObject } from "./json.ts";

/** Text as it is. Anything else, and anything that must be executable, in base64. */
export type TerraformFile = string | { base64: string; executable: boolean };

/** The one resource of a `terraform` step. It holds all that a rollback needs. */
export type TerraformConfiguration = {
  /** The folder, relative to the repository's root. */
  path: string;
  /** By their way from that folder. Local modules may lie above it. */
  files: Record<string, TerraformFile>;
  /** Those that `files` holds whole. Beside them, the program sees the checkout. Absent: it sees `files` alone. */
  folders?: string[];
  vars: JsonObject;
  /** Provider ids by address. */
  importedResources: Record<string, string>;
};

export function configurationId(step: string): string {
  return `terraform:Configuration:${step}`;
}

/** It reads as a Kubernetes id does, with the step for a namespace. */
export function terraformId(step: string, type: string, address: string): string {
  return `terraform:${type}:${step}:${address}`;
}

const BLOCKS = "variable|output|resource|data|module|locals|provider|terraform";

function isSensitiveInJson(text: string, block: string, name: string): boolean {
  // In this syntax, any level may be a list of objects.
  const below = (values: (Json | undefined)[], key: string): (Json | undefined)[] =>
    values.flat().flatMap((value) => (isObject(value) ? [value[key]] : []));
  try {
    const declarations = below(below([JSON.parse(text)], block), name);
    return ["sensitive", "ephemeral"].some((key) => below(declarations, key).some((flag) => String(flag) === "true"));
  } catch {
    // The program reports this.
    return false;
  }
}

function isSensitiveInNative(text: string, block: string, name: string): boolean {
  const opening = `^[ \\t]*${block}\\s+"?${name.replace(/[^\w-]/g, "")}"?\\s*\\{`;
  const declaration = new RegExp(`${opening}[^]*?(?=^(?:${BLOCKS})[ \\t]+["{\\w]|(?![^]))`, "gm");
  return (text.match(declaration) ?? []).some((found) => /\b(?:sensitive|ephemeral)\s*=\s*"?true/.test(found));
}

/** Of the root module. Its files are read as text, since no program may run yet. */
export function declaresSensitive(
  { files }: TerraformConfiguration,
  block: "variable" | "output",
  name: string,
): boolean {
  return Object.entries(files).some(([path, file]) => {
    const [isRoot, json] = /^[^/]*\.(?:tf|tofu)(\.json)?$/.exec(path) ?? [];
    return isRoot && (json ? isSensitiveInJson : isSensitiveInNative)(String(file), block, name);
  });
}
