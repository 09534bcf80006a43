import { problem } from "@fairlead/model";
import { allOrProblems } from "../../problems.ts";
import { stringsIn } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";
import { type Chart, loadChart } from "./chart.ts";
import { originOf } from "./origin.ts";
import type { PostRenderer } from "./output.ts";
import type { ChartConfig } from "./schema.ts";
import { anyOf, type Traits, traitsOf } from "./traits.ts";
import { readValues, type Values } from "./values.ts";

/** Helm's own default depends on how it was built, and can be older than any chart accepts. */
export const OFFLINE_KUBE_VERSION = "1.34.0";

/** One run of `helm template`. */
export interface Job {
  chart: Chart;
  values: Values;
  traits: Traits;
  release: string;
  namespace: string;
  skipCrds: boolean;
  lint?: boolean;
  postrender?: PostRenderer;
  appliesTests?: boolean;
  /** Absent: an install, with the hooks of an upgrade too. */
  isUpgrade?: boolean;
  revision?: number;
  kubeVersion?: string;
  apiVersions?: string[];
  debug?: boolean;
}

export async function jobOf(config: ChartConfig, context: StepContext): Promise<Job> {
  const { capabilities, name, place } = context;
  const reading = readValues(config, context);
  const loading = originOf(config, context).then((origin) => loadChart(origin, context));
  await allOrProblems<unknown>([reading, loading]);
  const [values, chart] = [await reading, await loading];
  if (!capabilities) {
    const effect = `\`lookup\` found nothing, and Capabilities were Helm's defaults for Kubernetes ${OFFLINE_KUBE_VERSION}`;
    context.warn(problem("offline-render", `Step ${name} was rendered offline: ${effect}.`, { place }));
  }
  return {
    chart,
    values,
    traits: anyOf([chart.traits, traitsOf(Array.from(stringsIn(values.documents), ([text]) => Buffer.from(text)))]),
    release: config.name ?? name,
    namespace: config.namespace ?? context.namespace,
    skipCrds: config.skipCrds ?? false,
    lint: config.lint,
    postrender:
      config.postrender === undefined
        ? undefined
        : { command: [config.postrender].flat(), directory: context.directory },
  };
}
