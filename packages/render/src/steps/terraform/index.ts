import {
  configurationId,
  deferred,
  fail,
  formatPath,
  leavesOf,
  requirePrivilege,
  schemeOf,
  stringifyJson,
  type TerraformConfiguration,
} from "@fairlead/model";
import * as z from "zod";
import { mappingSchema, pathSchema } from "../../field-schemas.ts";
import { reportCredentials } from "../../secrets.ts";
import { defineStepKind, type StepContext, type StepOutput } from "../step-kind.ts";

const settingsSchema = deferred(() =>
  z.strictObject({
    path: pathSchema.optional().describe("A folder with a root module."),
    config: mappingSchema
      .optional()
      .describe("Configuration in Terraform's JSON syntax, beside `path` or in its place."),
    vars: mappingSchema.optional().describe("Values for the root module's variables."),
    importedResources: z
      .record(z.string(), z.string().min(1))
      .optional()
      .describe("Existing resources to adopt and never destroy: the provider's id by address."),
  }),
);

/** Also for modules, which pass what they emit as `config`. */
export async function renderTerraform(
  { path, config, vars = {}, importedResources = {} }: z.infer<typeof settingsSchema>,
  context: StepContext,
): Promise<StepOutput> {
  const { name, place, checkout, directory, once, onSecret } = context;
  if (path === undefined && !config) fail("invalid-project", "A terraform step needs a path or a config.");
  for (const { path: at, leaf } of leavesOf(config, (leaf) => schemeOf(String(leaf)) !== undefined)) {
    fail("bad-reference", `${leaf} would stay as text at config.${formatPath(at)}. Pass it through vars.`, { place });
  }
  const [, search] = /\b(fileset|fileexists)\(/.exec(path === undefined ? stringifyJson(config ?? {}) : "") ?? [];
  if (search)
    fail("invalid-project", `${search} finds no file in a step without a folder. Give it a \`path\`.`, { place });
  if (!context.untrusted) requirePrivilege(context.allow, "terraform");
  reportCredentials(vars, onSecret);
  const folder = checkout.resolve(directory, path ?? ".");
  const { readModule, refuseWaysOut, warnOfState } = await import("./files.ts");
  refuseWaysOut(stringifyJson([config ?? {}, vars]), folder, checkout);
  const written =
    path === undefined ? undefined : once(["terraform", checkout.root, folder], () => readModule(folder, checkout));
  if (path !== undefined) warnOfState(folder, context);
  const files = { ...written?.files, ...(config && { "fairlead.tf.json": `${stringifyJson(config, 2)}\n` }) };
  const attributes: TerraformConfiguration = {
    path: checkout.nameOf(folder),
    ...written,
    files,
    vars,
    importedResources,
  };
  const type = "Terraform";
  return { type, manifests: [], resources: [{ id: configurationId(name), type, step: name, attributes, place }] };
}

export const terraform = defineStepKind({
  fields: { terraform: settingsSchema.describe("Infrastructure that OpenTofu or Terraform plans and applies.") },
  render(step, context) {
    if ("context" in step) fail("invalid-project", "A terraform step has no kubeconfig context. Remove `context`.");
    return renderTerraform(step.terraform, context);
  },
});
