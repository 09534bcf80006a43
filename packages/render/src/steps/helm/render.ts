import { problem } from "@fairlead/model";
import { allOrProblems } from "../../problems.ts";
import type { StepContext, StepOutput } from "../step-kind.ts";
import { loadChart } from "./chart.ts";
import { withSecrets } from "./decrypted.ts";
import { recipeOf, renderRecipe } from "./recipe.ts";
import type { HelmConfig } from "./schema.ts";
import { type Job, OFFLINE_KUBE_VERSION, renderJob } from "./template.ts";
import { traitsOf } from "./traits.ts";
import { readValues } from "./values.ts";

export async function renderChart(config: HelmConfig, context: StepContext): Promise<StepOutput> {
  const { capabilities, name, place } = context;
  const [reading, loading] = [readValues(config, context), loadChart(config, context)];
  await allOrProblems<unknown>([reading, loading]);
  const [values, chart] = [await reading, await loading];
  const ofValues = traitsOf(values.layers.map((text) => Buffer.from(text)));
  const job: Job = {
    chart,
    values,
    release: config.name ?? name,
    namespace: config.namespace ?? context.namespace,
    skipCrds: config.skipCrds ?? false,
    cluster: chart.traits.readsCluster || ofValues.readsCluster ? capabilities : undefined,
    varies: chart.traits.varies || ofValues.varies,
  };
  if (!capabilities) {
    const effect = `\`lookup\` found nothing, and Capabilities were Helm's defaults for Kubernetes ${OFFLINE_KUBE_VERSION}`;
    context.warn(problem("offline-render", `Step ${name} was rendered offline: ${effect}.`, { place }));
  }
  const recipe = recipeOf(job);
  const manifests = await (recipe ? renderRecipe(recipe, recipe.values, context) : renderJob(job, context));
  return { manifests: await withSecrets(manifests, job, context), namespace: job.namespace, recipe };
}
