import {
  differingLeaves,
  digest,
  FairleadError,
  type IndexPath,
  isSecret,
  type Json,
  leavesOf,
  once,
  stringifyJson,
  TOKEN_MARK,
  valueAt,
  withValue,
} from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import type { ProgramContext } from "../step-kind.ts";
import { fingerprintOf, MAX_ARCHIVE_DEPTH, unpackChart } from "./archive.ts";
import { looseFilesOf } from "./chart.ts";
import type { ChartFiles } from "./chart-files.ts";
import type { Job } from "./job.ts";
import type { ChartOutput } from "./output.ts";
import { STEADY_HELPERS, steadyTemplate } from "./steady-template.ts";
import { runJob } from "./template.ts";
import { keyOf, withUnstable } from "./unstable.ts";
import { valuesOf } from "./values.ts";

function* steadyFiles(files: ChartFiles, depth = 0): Generator<[string, Buffer]> {
  for (const [name, content] of files) {
    const subchart = /^((?:.*\/)?charts\/[^/]+)\.tgz$/.exec(name)?.[1];
    if (subchart && depth < MAX_ARCHIVE_DEPTH) {
      for (const [inner, steady] of steadyFiles(unpackChart(content), depth + 1))
        yield [`${subchart}/${inner}`, steady];
    } else if (/(?:^|\/)charts\/[^/]+\.prov$/.test(name)) continue;
    else yield [name, Buffer.from(steadyTemplate(content.toString("latin1")), "latin1")];
  }
}

/** Through `tpl`, any file or value can be a template. */
function steadyJob(job: Job): Job {
  const files = new Map(steadyFiles(looseFilesOf(job.chart)));
  files.set("templates/_fairlead.tpl", Buffer.from(STEADY_HELPERS));
  const documents = leavesOf(job.values.documents, (leaf) => typeof leaf === "string" && leaf.includes("{{")).reduce(
    (all, { path, leaf }) => withValue(all, path, steadyTemplate(leaf as string)),
    job.values.documents,
  );
  const chart = { ...job.chart, key: ["steady", job.chart.key], files, entry: "." };
  return { ...job, chart, values: valuesOf(documents), lint: false };
}

/** Two renders within one second agree on the time, but not with a render at another. */
function timedPaths(manifest: Manifest, steady: Manifest): IndexPath[] {
  const isScalar = ({ object }: Manifest, path: IndexPath): boolean => typeof valueAt(object, path) !== "object";
  return differingLeaves(manifest.object, steady.object).filter(
    (path) => isScalar(manifest, path) && isScalar(steady, path),
  );
}

function withOwnShapes(manifest: Manifest, steady: Manifest | undefined, fallback: () => string): Manifest {
  if (!manifest.unstable) return manifest;
  const shapes = manifest.unstable.map((path): [string, Json] => {
    const isSteady = !steady?.unstable?.some((other) => other.every((segment, at) => segment === path[at]));
    const found = isSteady ? valueAt(steady?.object, path) : undefined;
    const [field, ...rest] = path;
    // By the time that it is read, stringData has been folded into data.
    const encodes = isSecret(manifest.object) && (field === "stringData" || (field === "data" && found === undefined));
    const shape = found === undefined ? fallback() : found;
    return encodes ? [["data", ...rest].join(), Buffer.from(String(shape)).toString("base64")] : [path.join(), shape];
  });
  return { ...manifest, shapes: Object.fromEntries(shapes) };
}

/** Notes on each generated value what it is made from, so that a plan can tell an edit from mere chance. */
export async function withShapes(output: ChartOutput, job: Job, context: ProgramContext): Promise<ChartOutput> {
  const { readsClock } = job.traits;
  if (!readsClock && !output.templated.some(({ unstable }) => unstable)) return output;
  const steady = await runJob(steadyJob(job), { ...context, onSecret() {} }).catch((error) => {
    if (error instanceof FairleadError && error.problems[0]?.code !== "cancelled") return undefined;
    throw error;
  });
  const twins = new Map(steady?.templated.map((manifest) => [keyOf(manifest), manifest]));
  // Where the stand-ins fail, any edit to the chart or its values may be one to this value.
  const fallback = once(
    () => `${digest(stringifyJson([fingerprintOf(job.chart.files), job.values.text])).padEnd(64, "0")}${TOKEN_MARK}`,
  );
  const templated = output.templated.map((manifest) => {
    const twin = twins.get(keyOf(manifest));
    const marked = readsClock && twin ? withUnstable(manifest, twin, timedPaths(manifest, twin)) : manifest;
    return withOwnShapes(marked, twin, fallback);
  });
  return { ...output, templated };
}
