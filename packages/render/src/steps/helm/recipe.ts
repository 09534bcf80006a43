import {
  digest,
  fail,
  type Json,
  type JsonObject,
  leavesOf,
  type Recipe,
  type Rerendered,
  schemeOf,
  stringifyJson,
  valueAt,
} from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { normalize } from "../../resources/normalize.ts";
import { unstablePaths } from "../../resources/settle.ts";
import type { ProgramContext } from "../step-kind.ts";
import { decodeChartFiles, encodeChartFiles } from "./chart-files.ts";
import type { Job } from "./job.ts";
import { type Rendering, renderJob } from "./rendering.ts";
import { keyOf } from "./unstable.ts";
import { valuesOf } from "./values.ts";

interface Source extends Omit<Job, "chart" | "values"> {
  chart: Omit<Job["chart"], "key" | "files"> & { files: Record<string, string> };
}

/** The chart itself goes into the spec, so that a rollback can hand it fresh values. Undefined with no reference. */
export function recipeOf({ chart, values, ...settings }: Job): Recipe | undefined {
  const references = leavesOf(values.documents, (leaf) => typeof leaf === "string" && schemeOf(leaf) !== undefined);
  if (references.length === 0) return undefined;
  const { key: _key, files, ...rest } = chart;
  if (settings.postrender) {
    const remedy = "Use the step's `patches`, or put the reference into a Secret that the chart reads.";
    fail(
      "bad-reference",
      `A rollback has no post-renderer to hand, so its chart's values take no reference. ${remedy}`,
    );
  }
  const source: Source = { ...settings, chart: { ...rest, files: encodeChartFiles(files) } };
  return { values: values.documents, source: source as unknown as JsonObject };
}

export function renderRecipe(recipe: Recipe, values: Json, context: ProgramContext): Promise<Rendering> {
  const { chart, ...settings } = recipe.source as unknown as Source;
  const files = decodeChartFiles(chart.files);
  const job: Job = {
    ...settings,
    chart: { ...chart, files, key: [digest(stringifyJson(chart.files))] },
    values: valuesOf(values as Json[]),
  };
  return renderJob(job, context);
}

export async function rerender(recipe: Recipe, values: Json, context: ProgramContext): Promise<Rerendered[]> {
  const [{ manifests: written }, { manifests: resolved }] = await Promise.all([
    renderRecipe(recipe, recipe.values, context),
    renderRecipe(recipe, values, context),
  ]);
  const twins = new Map(resolved.map((manifest) => [keyOf(manifest), manifest]));
  if (resolved.length !== written.length || !written.every((manifest) => twins.has(keyOf(manifest)))) {
    const remedy = "Write that value out, or put the reference into a Secret that the chart reads.";
    fail(
      "bad-reference",
      `A reference in the chart's values decides which objects it makes, or their names. ${remedy}`,
    );
  }
  return written.map((manifest): Rerendered => {
    const { object } = manifest;
    const twin = twins.get(keyOf(manifest)) as Manifest;
    const { attributes, defects } = normalize(twin.object, undefined);
    const name = String(valueAt(object, ["metadata", "name"]));
    // A defect's own message may quote a value.
    if (defects[0])
      fail(defects[0].code, `With the values of its references, the chart makes an invalid ${object.kind} ${name}.`);
    return {
      kind: object.kind,
      name,
      namespace: valueAt(object, ["metadata", "namespace"]) as string | undefined,
      written: normalize(object, undefined).attributes,
      resolved: attributes,
      unstable: [manifest, twin].flatMap((side) => unstablePaths(side) ?? []),
      shapes: twin.shapes,
    };
  });
}
