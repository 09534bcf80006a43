import { type JsonObject, ownValue, valueAt } from "@fairlead/model";
import type * as z from "zod";
import { findingsOf, throwFindings } from "../project/validate.ts";
import { reportCredentials } from "../secrets.ts";
import { type Source, within } from "../source.ts";
import type { StepContext } from "../steps/step-kind.ts";
import { mergeDeep } from "../values.ts";
import { DEFAULT_BLOCK, type ModuleSettings } from "./settings.ts";

export function settingsOf(module: string, { workspace }: StepContext): ModuleSettings[string] {
  return (ownValue((workspace?.config.modules ?? {}) as JsonObject, module) ?? {}) as ModuleSettings[string];
}

/** The workspace's default block for a module, under the patcher that selects this project. */
export async function configOf<Config>(
  module: string,
  schema: z.ZodType<Config>,
  context: StepContext,
  without: string[] = [],
): Promise<Config> {
  const { workspace, project, onSecret } = context;
  const { configs = {} } = settingsOf(module, context);
  const selectsProject = ([, { projectSelector }]: [string, JsonObject]): boolean =>
    Array.isArray(projectSelector) && projectSelector.includes(project.name);
  const [patcher = DEFAULT_BLOCK, { projectSelector: _selector, ...patch } = {} as JsonObject] =
    Object.entries(configs).find(selectsProject) ?? [];
  const fields = Object.entries(mergeDeep(configs[DEFAULT_BLOCK] ?? {}, patch));
  const config = Object.fromEntries(fields.filter(([field]) => !without.includes(field)));
  reportCredentials(config, onSecret);

  const findings = findingsOf(schema, config).map(({ path, message }) => ({
    path: [valueAt(patch, path) === undefined ? DEFAULT_BLOCK : patcher, ...path],
    message: workspace ? message : `${message}. Give the target a workspace that sets it`,
  }));
  const file: Source = workspace?.source ?? project.source;
  await throwFindings(findings, within(file, ["modules", module, "configs"]));
  return schema.parse(config, { jitless: true });
}
