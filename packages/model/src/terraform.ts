import type { JsonObject } from "./json.ts";

/** Text as it is. Anything else, and anything that must be executable, in base64. */
export type TerraformFile = string | { base64: string; executable: boolean };

/** The one resource of a `terraform` step. It holds all that a rollback needs. */
export type TerraformConfiguration = {
  /** The folder, relative to the repository's root. */
  path: string;
  /** By their way from that folder. Local modules may lie above it. */
  files: Record<string, TerraformFile>;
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
