import { posix } from "node:path";
import { dumpYaml, fail, type Place, type Problem, requirePrivilege, stringifyJson, valueAt } from "@fairlead/model";
import { Checkout } from "../../checkout.ts";
import { type Manifest, manifestsOfOutput } from "../../documents.ts";
import { allOrProblems } from "../../problems.ts";
import type { ProgramContext } from "../step-kind.ts";
import type { Chart } from "./chart.ts";
import { keyOf } from "./unstable.ts";

export const HOOK = ["metadata", "annotations", "helm.sh/hook"];

export interface PostRenderer {
  command: string[];
  directory: string;
}

export interface ChartOutput {
  /** From templates: ordinary objects, hooks and tests. */
  templated: Manifest[];
  /** From crds/. */
  crds: Manifest[];
  warnings: Problem[];
}

/** Helm names a template `CHART/templates/x.yaml`. */
export function placeOfTemplate(template: string, { folder, files }: Chart): Place | undefined {
  const name = template.slice(template.indexOf("/") + 1);
  return folder && files.has(name) ? { file: posix.join(folder, name) } : undefined;
}

/** Empty for an ordinary object. */
export function phasesOf({ object }: Manifest): string[] {
  const hooks = valueAt(object, HOOK);
  return typeof hooks === "string" ? hooks.split(",").map((hook) => hook.trim().toLowerCase()) : [];
}

export function isHook(manifest: Manifest): boolean {
  return phasesOf(manifest).length > 0;
}

export function isTest(manifest: Manifest): boolean {
  return isHook(manifest) && phasesOf(manifest).every((phase) => /^test(?:-success|-failure)?$/.test(phase));
}

export async function readOutput(folder: string, chart: Chart, context: ProgramContext): Promise<ChartOutput> {
  const output = new Checkout(folder, true);
  const files = output.files(folder, () => true);
  const read = await allOrProblems(
    files.map(async ({ name, path }) => ({
      inCrds: /^[^/]+(?:\/charts\/[^/]+)*\/crds\//.test(name),
      manifests: manifestsOfOutput(output.read(path), name, placeOfTemplate(name, chart), context.onSecret),
    })),
  );
  const crds = read.flatMap(({ inCrds, manifests }) => (inCrds ? manifests : []));
  return {
    templated: read.flatMap(({ inCrds, manifests }) => (inCrds ? [] : manifests)),
    // A subchart that is used under two aliases brings its crds/ twice.
    crds: [...new Map(crds.map((manifest) => [stringifyJson(manifest.object), manifest])).values()],
    warnings: [],
  };
}

/** Helm 3 takes a program and Helm 4 a plugin, so it is run here, in the same way for both. */
export async function postRender(
  manifests: Manifest[],
  { command, directory }: PostRenderer,
  context: ProgramContext,
): Promise<Manifest[]> {
  if (context.untrusted) fail("untrusted", "A post-renderer is not run for an untrusted checkout, such as a fork.");
  requirePrivilege(context.allow, "postRenderers");
  const [program = "", ...args] = command;
  const ordinary = manifests.filter((manifest) => !isHook(manifest));
  const input = ordinary.map(({ object }) => `---\n${dumpYaml(object)}`).join("");
  const printed = await context.run(program, args, { cwd: directory, input });
  const places = new Map(ordinary.map((manifest) => [keyOf(manifest), manifest.place]));
  const filtered = manifestsOfOutput(printed, program, undefined, context.onSecret);
  if (filtered.length === 0 && ordinary.length > 0) {
    fail("postrender-empty", `The post-renderer ${program} printed no manifests. It must print all that are to stay.`);
  }
  return [...filtered.map((one) => ({ ...one, place: places.get(keyOf(one)) })), ...manifests.filter(isHook)];
}
