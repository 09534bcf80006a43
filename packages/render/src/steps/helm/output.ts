import { posix } from "node:path";
import {
  dumpYaml,
  fail,
  groupBy,
  type Place,
  type Problem,
  requirePrivilege,
  stringifyJson,
  valueAt,
} from "@fairlead/model";
import { type Manifest, manifestsOfOutput } from "../../documents.ts";
import { allOrProblems } from "../../problems.ts";
import type { ProgramContext } from "../step-kind.ts";
import { allFilesOf } from "./archive.ts";
import type { Chart } from "./chart.ts";
import { keyOf } from "./unstable.ts";

export const HOOK = ["metadata", "annotations", "helm.sh/hook"];

const SOURCE = /^---\n# Source: (.*)$/gm;
const IN_CRDS = /^[^/]+(?:\/charts\/[^/]+)*\/crds\//;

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

/** Helm prints crds/ as it is, and a file that Helm once made has markers like those between files. */
function withoutOldMarkers(printed: string, { files }: Chart): string {
  if (!/^# Source: .*\/crds\//m.test(printed)) return printed;
  return [...allFilesOf(files)]
    .filter(([name, content]) => /(?:^|\/)crds\//.test(name) && content.includes("# Source: "))
    .map(([, content]) => content.toString().trim())
    .reduce((rest, text) => rest.replaceAll(text, () => text.replace(SOURCE, "---\n# $1")), printed);
}

/** What `helm template` printed for each file, in the order of their names. */
export function printedFiles(printed: string, chart: Chart): Map<string, string> {
  const [, ...parts] = withoutOldMarkers(printed, chart).split(SOURCE);
  const documents = parts.flatMap((name, at) => (at % 2 === 0 ? { name, text: `---\n${parts[at + 1]}` } : []));
  const files = [...groupBy(documents, ({ name }) => name)].sort(([one], [other]) => (one < other ? -1 : 1));
  return new Map(files.map(([name, own]) => [name, own.map(({ text }) => text).join("")]));
}

export async function readOutput(
  files: Map<string, string>,
  chart: Chart,
  context: ProgramContext,
): Promise<ChartOutput> {
  // One file in each turn of the event loop, so that the cluster's answers are acted on meanwhile.
  let turn: Promise<unknown> = Promise.resolve();
  const read = await allOrProblems(
    Array.from(files, async ([name, text]) => {
      turn = turn.then(() => new Promise(setImmediate));
      await turn;
      const manifests = manifestsOfOutput(text, name, placeOfTemplate(name, chart), context.onSecret);
      return { inCrds: IN_CRDS.test(name), manifests };
    }),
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
