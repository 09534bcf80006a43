import { fail, isObject, type JsonObject, parseId, problem, valueAt } from "@fairlead/model";
import * as z from "zod";
import { helm } from "../steps/helm/index.ts";
import { terraformStepOf } from "../steps/module/index.ts";
import type { GeneratedStep, StepContext } from "../steps/step-kind.ts";
import { renderTerraform } from "../steps/terraform/index.ts";
import type { ModuleOutput } from "./module.ts";

/** What the config of every module takes. */
export const importsSchema = z.looseObject({
  importedResources: z
    .record(z.string(), z.string().min(1))
    .refine(
      (imports) => Object.keys(imports).every((id) => /^terraform:\w+:[^:]+:.+/.test(id)),
      "must have ids for keys as a plan shows them: terraform:TYPE:STEP:ADDRESS",
    )
    .default({}),
});

/** `name` is that of a module's step or accessory. */
export function outputOf(name: string, output: string): string {
  return `output://${terraformStepOf(name)}/${output}`;
}

/** A module's config serves all its uses, so each id says which one it is for. */
function importsFor(step: string, imports: Record<string, string>, context: StepContext): Record<string, string> {
  const uses = context.project.config.steps.flatMap((written) => {
    const accessories = valueAt(written as JsonObject, ["app", "accessories"]);
    const keys = Object.keys(isObject(accessories) ? accessories : {});
    return [written.name, ...keys.map((key) => `${written.name}-${key}`)].map(terraformStepOf);
  });
  const own = Object.entries(imports).flatMap(([id, cloudId]) => {
    const { namespace: owner = "", name: address } = parseId(id);
    if (!uses.includes(owner)) {
      const message = `importedResources has ${id}, but this project has no step ${owner}, so that is not adopted.`;
      context.warn(problem("import-unmatched", message, { place: context.place }));
    }
    return owner === step ? [[address, cloudId]] : [];
  });
  return Object.fromEntries(own);
}

export async function generatedSteps(
  name: string,
  { terraform, charts = {} }: ModuleOutput,
  imports: Record<string, string>,
  context: StepContext,
): Promise<GeneratedStep[]> {
  const step = terraformStepOf(name);
  const importedResources = importsFor(step, imports, context);
  const first: GeneratedStep[] = [];
  if (terraform) {
    const settings = { ...(terraform as { config: JsonObject; vars?: JsonObject }), importedResources };
    first.push({ name: step, dependsOn: [], output: await renderTerraform(settings, { ...context, name: step }) });
  } else if (Object.keys(importedResources).length > 0) {
    fail("import-unmatched", `importedResources names the step ${step}, but ${name} has no Terraform resources.`);
  }
  // One after another, since a chart's webhook refuses what others write until its Pods are up.
  const order = [terraform ? step : undefined, ...Object.keys(charts).map((key) => `${name}.${key}`)];
  const components = Object.entries(charts).map(async ([key, chart], index): Promise<GeneratedStep> => {
    const own = { ...context, name: `${name}.${key}` };
    const output = await helm.render({ helm: { name: key, ...chart } }, own);
    return { name: own.name, dependsOn: [order[index] ?? []].flat(), output };
  });
  return [...first, ...(await Promise.all(components))];
}
