import {
  FairleadError,
  fail,
  formatPath,
  type Json,
  type JsonObject,
  parseJson,
  problem,
  requirePrivilege,
  stringifyJson,
} from "@fairlead/model";
import * as z from "zod";
import { type Manifest, manifestsOf } from "../documents.ts";
import { mappingSchema } from "../field-schemas.ts";
import { patcherSchema } from "../patches/schema.ts";
import { suggest } from "../project/suggest.ts";
import { findingsOf, parseValid, throwFindings } from "../project/validate.ts";
import { reportCredentials, reportSecretValues } from "../secrets.ts";
import type { Source } from "../source.ts";
import { helmSchema } from "../steps/helm/schema.ts";
import type { StepContext, StepOutput } from "../steps/step-kind.ts";
import { BUILT_IN_MODULES, type LoadedModule } from "./built-in.ts";
import { configOf, settingsOf } from "./config.ts";
import { GeneratedSecrets } from "./generated.ts";
import { generatedSteps, importsSchema, outputOf } from "./generated-steps.ts";
import type { ModuleOutput, Workload } from "./module.ts";
import { dnsNameSchema } from "./schemas.ts";

/** One use of a module: a step of its own, or an app's accessory. */
export interface ModuleCall {
  module: string;
  name: string;
  key: string;
  input: JsonObject;
  /** Where the input is written. */
  source: Source;
  workload?: Workload;
}

const NOTHING = z.strictObject({});
const outputSchema = z.strictObject({
  resources: z.array(mappingSchema).optional(),
  patcher: patcherSchema.optional(),
  terraform: z.strictObject({ config: mappingSchema, vars: mappingSchema.optional() }).optional(),
  charts: z.record(dnsNameSchema, helmSchema).optional(),
});

async function findModule({ module, source }: ModuleCall, context: StepContext): Promise<LoadedModule> {
  const isPath = module.startsWith(".");
  const { path, version } = isPath ? { path: module, version: undefined } : settingsOf(module, context);
  if (path !== undefined) {
    const { loadUserModule } = await import("./user/load.ts");
    return loadUserModule({ path, version, writtenIn: isPath ? undefined : context.workspace?.path }, context);
  }
  if (!Object.hasOwn(BUILT_IN_MODULES, module)) {
    const known = [...Object.keys(BUILT_IN_MODULES), ...Object.keys(context.workspace?.config.modules ?? {})];
    const message = `names the module "${module}", which is neither built in nor in the target's workspace.`;
    await throwFindings([{ path: [], message: `${message} ${suggest(module, [...new Set(known)])}` }], source);
  }
  // It asks AWS with this machine's credentials, as Terraform does.
  if (module === "certificate" && !context.untrusted) requirePrivilege(context.allow, "terraform");
  return (BUILT_IN_MODULES[module] as () => Promise<LoadedModule>)();
}

/** A copy that is plain data, whatever the module built it from. */
function checkedOutput(module: string, returned: unknown, { onSecret }: StepContext): ModuleOutput {
  const output = parseJson(stringifyJson(returned ?? null));
  const { resources } = (output ?? {}) as JsonObject;
  if (Array.isArray(resources)) for (const object of resources) reportSecretValues(object, onSecret);
  const findings = findingsOf(outputSchema, output);
  if (findings.length === 0) return output as ModuleOutput;
  const faults = findings.map(({ path, message }) => `${formatPath(path) || "its result"} ${message}`);
  return fail(
    "module-output",
    `The module ${module} must return { resources, patcher }, and may add terraform and charts, but ${faults.join("; ")}`,
  );
}

function manifestsOfModule(module: string, resources: object[]): Manifest[] {
  return resources.flatMap((value, index) => {
    try {
      return manifestsOf(value as Json, { file: module, text: "" }).map(({ object }) => ({ object }));
    } catch {
      return fail("module-output", `resources[${index}] of the module ${module} lacks an apiVersion or a kind.`);
    }
  });
}

export async function runModule(call: ModuleCall, context: StepContext): Promise<StepOutput> {
  const { module: moduleName, name, key, source, workload } = call;
  const { project, target, namespace, workspace, place, onSecret } = context;
  reportCredentials(call.input, onSecret);
  const module = await findModule(call, context);
  const input = await parseValid(module.input ?? NOTHING, call.input, source);
  const { importedResources } = await configOf(moduleName, importsSchema, context);
  const config = await configOf(moduleName, module.config ?? NOTHING, context, Object.keys(importsSchema.shape));
  const secrets = new GeneratedSecrets(onSecret);
  let returned: unknown;
  try {
    returned = await module.generate({
      // Targets share these values, so a module gets copies.
      ...structuredClone({ input, config, context: workspace?.config.context ?? {}, workload }),
      name,
      key,
      project: project.name,
      target: target.target,
      namespace,
      generateSecret: secrets.generate,
      output: (output) => outputOf(name, output),
      offline: context.capabilities === undefined,
      warn: (message) => context.warn(problem("module-warning", `Module ${moduleName}: ${message}`, { place })),
    });
  } catch (error) {
    if (error instanceof FairleadError) throw error;
    fail("module-failed", `The module ${moduleName} failed: ${error instanceof Error ? error.message : error}`);
  }
  const { resources = [], patcher, ...rest } = checkedOutput(moduleName, returned, context);
  secrets.refuseIn(stringifyJson(rest), "Terraform or a chart");
  if (patcher) secrets.refuseIn(stringifyJson(patcher), "a patcher");
  return {
    manifests: secrets.mark(manifestsOfModule(moduleName, resources)),
    patches: patcher ? [{ patcher, origin: `the module ${moduleName}`, workload: workload?.id }] : [],
    generated: await generatedSteps(name, rest, importedResources, context),
  };
}
