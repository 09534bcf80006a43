import { digest, fail, problem, type Recipe } from "@fairlead/model";
import type { StepContext, StepOutput } from "../step-kind.ts";
import { fingerprintOf } from "./archive.ts";
import { withSecrets } from "./decrypted.ts";
import { type Job, jobOf } from "./job.ts";
import { agreed } from "./origin.ts";
import { recipeOf, renderRecipe } from "./recipe.ts";
import { type Rendering, renderJob } from "./rendering.ts";
import type { ChartConfig, HelmConfig } from "./schema.ts";

function chartConfigOf(config: HelmConfig): ChartConfig {
  const { helmReleaseSettings: settings } = config;
  if (settings?.driver) fail("invalid-project", "A `helm` step stores no Helm release. Remove `driver`.");
  const registryConfigPath = agreed({
    "helmReleaseSettings.registryConfigPath": settings?.registryConfigPath,
    helm_registry_config: config.helm_registry_config,
  });
  return {
    ...config,
    chart: agreed({ chart: config.chart, path: config.path }) ?? fail("invalid-project", "Give `helm` a `chart`."),
    name: agreed({ name: config.name, release_name: config.release_name }),
    skipCrds: agreed({ skipCrds: config.skipCrds, skip_crd_rendering: config.skip_crd_rendering }),
    helmReleaseSettings: { ...settings, registryConfigPath },
  };
}

export function chartInputsOf({ traits, chart, values }: Job): string | undefined {
  return traits.looksUp && traits.varies ? digest(fingerprintOf(chart.files) + values.text) : undefined;
}

/** For both kinds of Helm step. */
export async function renderStep(job: Job, context: StepContext): Promise<Rendering & { recipe?: Recipe }> {
  const { name, place } = context;
  const recipe = recipeOf(job);
  const rendering = await (recipe ? renderRecipe(recipe, recipe.values, context) : renderJob(job, context));
  for (const { code, message } of rendering.warnings)
    context.warn(problem(code, `Step ${name}: ${message}`, { place }));
  return { ...rendering, manifests: await withSecrets(rendering.manifests, job, context), recipe };
}

export async function renderChart(config: HelmConfig, context: StepContext): Promise<StepOutput> {
  const job: Job = {
    ...(await jobOf(chartConfigOf(config), context)),
    kubeVersion: config.kube_version,
    apiVersions: config.api_versions,
    appliesTests: config.include_test_hook_resources,
    debug: config.helm_chart_debug,
  };
  const { manifests, recipe } = await renderStep(job, context);
  return { manifests, namespace: job.namespace, recipe, chartInputs: chartInputsOf(job) };
}
