import { deferred, type JsonObject } from "@fairlead/model";
import * as z from "zod";
import { mappingSchema, pathSchema } from "../field-schemas.ts";
import { suggest } from "../project/suggest.ts";
import type { Finding } from "../project/validate.ts";
import { BUILT_IN_MODULES } from "./built-in.ts";

export const DEFAULT_BLOCK = "default";
/** Configured like a module, but not one: it holds the defaults of `app` steps. */
export const APP_DEFAULTS = "app";

export const moduleSettingsSchema = deferred(() =>
  z.record(
    z.string(),
    z.strictObject({
      path: pathSchema.optional().describe("A file or folder that starts with a dot, or an installed npm package."),
      version: z.string().optional().describe("The exact version that the module at `path` must have."),
      configs: z
        .record(z.string(), mappingSchema)
        .optional()
        .describe("The `default` block, and patchers that each have a `projectSelector`."),
    }),
  ),
);

export type ModuleSettings = z.infer<typeof moduleSettingsSchema>;

function checkBlocks(configs: Record<string, JsonObject>): Finding[] {
  const chosen = new Map<string, string>();
  return Object.entries(configs).flatMap(([block, { projectSelector: projects }]): Finding[] => {
    const path = ["configs", block, "projectSelector"];
    if (block === DEFAULT_BLOCK) {
      return projects === undefined ? [] : [{ path, message: "does not belong in the block for every project" }];
    }
    if (!Array.isArray(projects) || projects.length === 0 || projects.some((name) => typeof name !== "string")) {
      return [{ path, message: "must list the names of the projects that this patcher is for" }];
    }
    return (projects as string[]).flatMap((project) => {
      const other = chosen.get(project) ?? block;
      chosen.set(project, other);
      const message = `puts the project "${project}" in two patchers, "${other}" and "${block}". Keep it in one`;
      return other === block ? [] : [{ path, message }];
    });
  });
}

/** What the schema cannot say of a workspace's `modules`. */
export function checkModuleSettings(modules: ModuleSettings = {}): Finding[] {
  const builtIn = [APP_DEFAULTS, ...Object.keys(BUILT_IN_MODULES)];
  return Object.entries(modules).flatMap(([name, { path, version, configs = {} }]) => {
    const findings = checkBlocks(configs);
    if (path === undefined && !builtIn.includes(name)) {
      findings.push({ path: [], message: `is not a built-in module, and has no path. ${suggest(name, builtIn)}` });
    } else if (path === undefined && version !== undefined) {
      findings.push({ path: ["version"], message: "needs a path: built-in modules have Fairlead's version" });
    } else if (path !== undefined && name === APP_DEFAULTS) {
      findings.push({ path: ["path"], message: "cannot replace the app step. Give the module another name" });
    }
    return findings.map((finding) => ({ ...finding, path: ["modules", name, ...finding.path] }));
  });
}
