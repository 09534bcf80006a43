import { fail, problem } from "@fairlead/model";
import { isDirectory } from "../../checkout.ts";
import type { StepContext } from "../step-kind.ts";
import { type ChartFiles, readChartFiles } from "./chart-files.ts";
import { readWithDependencies } from "./dependencies.ts";
import { downloadChart } from "./download.ts";
import type { HelmConfig } from "./schema.ts";
import { type Traits, traitsOf } from "./traits.ts";

const ARCHIVE = "chart.tgz";
const EXACT_VERSION = /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/;

export interface Chart {
  /** Equal for equal charts. */
  key: unknown[];
  files: ChartFiles;
  /** What Helm is pointed at, within `files`. */
  entry: string;
  /** Where it lies in the checkout, unless it is an archive. */
  folder?: string;
  traits: Traits;
}

function chartOf(key: unknown[], files: ChartFiles, folder?: string): Chart {
  return { key, files, folder, entry: folder ? "." : ARCHIVE, traits: traitsOf(files.values()) };
}

export async function loadChart(config: HelmConfig, context: StepContext): Promise<Chart> {
  const { chart, repo, version, credentials, plainHttp = false } = config;
  const { checkout, directory, once, place, name } = context;
  if (repo || /^(?:oci|https?):\/\//.test(chart)) {
    const isPinned = version ? EXACT_VERSION.test(version) : /^http|[:@][^/]+$/.test(chart) && chart.includes("://");
    if (!isPinned) {
      const message = `Step ${name}: the chart has no exact version, so a merge may get a newer one than its plan showed.`;
      context.warn(problem("chart-unpinned", message, { place }));
    }
    const key = ["remote chart", chart, repo, version, credentials, plainHttp];
    return once(key, async () => chartOf(key, new Map([[ARCHIVE, await downloadChart(config, context)]])));
  }
  if (version || credentials) {
    fail("invalid-project", "helm.version and helm.credentials are for remote charts. Add `repo`, or remove them.");
  }
  const path = checkout.resolve(directory, chart);
  const key = ["local chart", checkout.root, path, plainHttp];
  return once(key, async () =>
    isDirectory(path)
      ? chartOf(key, await readWithDependencies(path, plainHttp, context), checkout.nameOf(path))
      : chartOf(key, readChartFiles(checkout, [{ name: ARCHIVE, path }])),
  );
}
