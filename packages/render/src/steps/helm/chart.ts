import {
  type ChartMetadata,
  decodeText,
  fail,
  helmReason,
  type JsonObject,
  parseYamlDocuments,
  problem,
} from "@fairlead/model";
import { isDirectory } from "../../checkout.ts";
import type { StepContext } from "../step-kind.ts";
import { unpackChart } from "./archive.ts";
import { type ChartFiles, readChartFiles } from "./chart-files.ts";
import { readWithDependencies } from "./dependencies.ts";
import { keyringFlags } from "./download.ts";
import type { Origin } from "./origin.ts";
import { runHelm } from "./program.ts";
import { remoteArchive } from "./remote.ts";
import { type Traits, traitsOf } from "./traits.ts";
import { EXACT_VERSION } from "./version.ts";

const ARCHIVE = "chart.tgz";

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

/** A chart's own files, out of its archive if it has one. */
export function looseFilesOf({ files, entry }: Chart): ChartFiles {
  const archive = files.get(entry);
  if (!archive) return new Map(files);
  const loose = unpackChart(archive);
  // It was applied when the chart was packaged.
  loose.delete(".helmignore");
  return loose;
}

/** Of a chart that Helm has accepted. */
export function metadataOf(chart: Chart): ChartMetadata {
  const text = decodeText(looseFilesOf(chart).get("Chart.yaml") as Buffer, "Chart.yaml");
  const { name, version, appVersion } = parseYamlDocuments(text, "Chart.yaml")[0] as JsonObject;
  return { name: String(name), version: String(version), ...(appVersion ? { appVersion: String(appVersion) } : {}) };
}

async function localChart(key: unknown[], path: string, origin: Origin, context: StepContext): Promise<Chart> {
  const { checkout } = context;
  if (isDirectory(path)) {
    if (origin.verify)
      fail("chart-unverified", "A chart folder has no provenance. Package and sign it, or drop `verify`.");
    return chartOf(key, await readWithDependencies(path, origin, context), checkout.nameOf(path));
  }
  if (origin.verify) {
    checkout.resolve(context.directory, `${origin.chart}.prov`);
    await runHelm(context, ["verify", ...keyringFlags(origin), "--", path]).catch((error) =>
      fail("chart-unverified", `The chart does not verify: ${helmReason(error)}`),
    );
  }
  return chartOf(key, readChartFiles(checkout, [{ name: ARCHIVE, path }]));
}

export async function loadChart(origin: Origin, context: StepContext): Promise<Chart> {
  const { chart, repo, version } = origin;
  const { checkout, directory, once, place, name } = context;
  const isRemote = Boolean(repo) || /^(?:oci|https?):\/\//.test(chart);
  if (origin.keyring && !origin.verify) fail("invalid-project", "A keyring checks nothing without `verify`. Set that.");
  if (origin.dependencyUpdate && (isRemote || !isDirectory(checkout.resolve(directory, chart)))) {
    fail("invalid-project", "A packaged chart brings its own dependencies. Remove `dependencyUpdate`.");
  }
  if (isRemote) {
    const isPinned = version ? EXACT_VERSION.test(version) : /^http|[:@][^/]+$/.test(chart) && chart.includes("://");
    if (!isPinned) {
      const message = `Step ${name}: the chart has no exact version, so a merge may get a newer one than its plan showed.`;
      context.warn(problem("chart-unpinned", message, { place }));
    }
    const key = ["remote chart", origin];
    return once(key, async () => chartOf(key, new Map([[ARCHIVE, await remoteArchive(origin, isPinned, context)]])));
  }
  if ([version, origin.devel, ...Object.values({ ...origin.access, ...origin.copies })].some(Boolean)) {
    fail(
      "invalid-project",
      "A version, a login and download options are for remote charts. Add `repo`, or remove them.",
    );
  }
  const path = checkout.resolve(directory, chart);
  const key = ["local chart", checkout.root, { ...origin, chart: path }];
  return once(key, () => localChart(key, path, origin, context));
}
