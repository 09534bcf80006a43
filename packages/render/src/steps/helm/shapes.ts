import {
  digest,
  equalJson,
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
import { STEADY_TIMES, steadyHelpers, steadyTemplate } from "./steady-template.ts";
import { runJob } from "./template.ts";
import { keyOf, markUnstable, withUnstable } from "./unstable.ts";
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
function steadyJob(job: Job, time: string): Job {
  const files = new Map(steadyFiles(looseFilesOf(job.chart)));
  files.set("templates/_fairlead.tpl", Buffer.from(steadyHelpers(time)));
  const documents = leavesOf(job.values.documents, (leaf) => typeof leaf === "string" && leaf.includes("{{")).reduce(
    (all, { path, leaf }) => withValue(all, path, steadyTemplate(leaf as string)),
    job.values.documents,
  );
  const chart = { ...job.chart, key: ["steady", time, job.chart.key], files, entry: "." };
  return { ...job, chart, values: valuesOf(documents), lint: false };
}

/**
 * Two renders within one second agree on the time, so `timed` is marked where it differs from one at another time.
 * Where it differs only from `manifest`, the chart may have copied a template's text without running it.
 */
function withTimes(manifest: Manifest, timed: Manifest): Manifest {
  const isScalar = (path: IndexPath): boolean =>
    [manifest, timed].every(({ object }) => !["object", "undefined"].includes(typeof valueAt(object, path)));
  const marked = withUnstable(manifest, timed, (timed.unstable ?? []).filter(isScalar));
  const texts = Object.entries(marked.generatedLines ?? {}).map(([at, text]) => {
    const varying = [manifest, timed].flatMap(({ generatedLines }) => generatedLines?.[at]?.lines ?? []);
    return [at, { ...text, lines: text.lines.filter((line) => varying.some((other) => equalJson(line, other))) }];
  });
  return texts.length > 0 ? { ...marked, generatedLines: Object.fromEntries(texts) } : marked;
}

/** For a `keys` in a text that a chart builds for `tpl`: its items are authored, and the shape at an index is another's. */
function withoutReordered({ unstable, ...manifest }: Manifest, steady: Manifest): Manifest {
  const isElsewhere = (path: IndexPath, at: number): boolean => {
    const items = valueAt(steady.object, path.slice(0, at));
    const value = valueAt(manifest.object, path);
    return Array.isArray(items) && items.some((item) => equalJson(valueAt(item, path.slice(at + 1)), value));
  };
  const generated = unstable?.filter((path) => !path.some((_, at) => isElsewhere(path, at)));
  return generated?.length ? { ...manifest, unstable: generated } : manifest;
}

function tokenFor(text: string): string {
  return digest(text).padEnd(64, "0") + TOKEN_MARK;
}

/** A time or a number cannot be a token in a template. It gets one here, over the words that differ in `later`. */
function withClockTokens(shape: string, later: string): string {
  const [lines, others] = [shape.split("\n"), later.split("\n")];
  if (lines.length !== others.length) return shape;
  const marked = lines.map((line, index) => {
    if (line === others[index]) return line;
    const [own, other] = [line, others[index] as string].map((text) => text.split(/([^A-Za-z\d])/)) as [
      string[],
      string[],
    ];
    const start = own.findIndex((word, at) => word !== other[at]);
    const end = own.findLastIndex((word, at) => word !== other[at + other.length - own.length]) + 1;
    const varying = own.slice(start, end).join("");
    if (start < 0 || !varying || varying.includes(TOKEN_MARK)) return line;
    return [...own.slice(0, start), tokenFor(varying), ...own.slice(end)].join("");
  });
  return marked.join("\n");
}

/** The value at `path` in the render with stand-ins. */
function shapeAt(path: IndexPath, steady: Manifest, later: Manifest | undefined): Json | undefined {
  const [shape, other] = [steady, later].map((side) => valueAt(side?.object, path));
  if (typeof shape !== "string" || typeof other !== "string" || shape === other) return shape;
  if (!isSecret(steady.object) || path[0] !== "data") return withClockTokens(shape, other);
  const decoded = (text: string): string => Buffer.from(text, "base64").toString("latin1");
  return Buffer.from(withClockTokens(decoded(shape), decoded(other)), "latin1").toString("base64");
}

function withOwnShapes(
  manifest: Manifest,
  steady: Manifest | undefined,
  later: Manifest | undefined,
  fallback: () => string,
): Manifest {
  if (!manifest.unstable) return manifest;
  const shapes = manifest.unstable.map((path): [string, Json] => {
    const isSteady = !steady?.unstable?.some((other) => other.every((segment, at) => segment === path[at]));
    const found = steady && isSteady ? shapeAt(path, steady, later) : undefined;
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
  const renders = STEADY_TIMES.slice(0, readsClock ? 2 : 1).map((time) =>
    runJob(steadyJob(job, time), { ...context, onSecret() {} }).catch((error) => {
      if (error instanceof FairleadError && error.problems[0]?.code !== "cancelled") return undefined;
      throw error;
    }),
  );
  const [steady = [], later] = (await Promise.all(renders)).map((render) => render?.templated);
  const byKey = (manifests: Manifest[]): Map<string, Manifest> =>
    new Map(manifests.map((manifest) => [keyOf(manifest), manifest]));
  const [twins, timedTwins] = [byKey(steady), byKey(later ? markUnstable(steady, later) : [])];
  const laterTwins = byKey(later ?? []);
  // Where the stand-ins fail, any edit to the chart or its values may be one to this value.
  const fallback = once(() => tokenFor(stringifyJson([fingerprintOf(job.chart.files), job.values.text])));
  const templated = output.templated.map((manifest) => {
    const [twin, timed] = [twins.get(keyOf(manifest)), timedTwins.get(keyOf(manifest))];
    const random = twin ? withoutReordered(manifest, twin) : manifest;
    const marked = timed ? withTimes(random, timed) : random;
    return withOwnShapes(marked, twin, laterTwins.get(keyOf(manifest)), fallback);
  });
  return { ...output, templated };
}
