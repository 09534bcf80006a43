import { mkdirSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { type Capabilities, fail, type Place, stringifyJson, withTemporaryFolder } from "@fairlead/model";
import { Checkout } from "../../checkout.ts";
import { type Manifest, manifestsOfOutput } from "../../documents.ts";
import { allOrProblems } from "../../problems.ts";
import { valueAt } from "../../values.ts";
import type { ProgramContext } from "../step-kind.ts";
import type { Chart } from "./chart.ts";
import { writeChartFiles } from "./chart-files.ts";
import { helmMajorVersion, helmReason, runHelm } from "./program.ts";
import { markUnstable } from "./unstable.ts";
import { maskValues, type Values } from "./values.ts";

/** Helm's own default depends on how it was built, and can be older than any chart accepts. */
export const OFFLINE_KUBE_VERSION = "1.34.0";

export interface Job {
  chart: Chart;
  values: Values;
  release: string;
  namespace: string;
  skipCrds: boolean;
  /** Present when the chart may ask the cluster. */
  cluster: Capabilities | undefined;
  varies: boolean;
}

/** `template` starts with the chart's name, as Helm prints it. */
function placeOfTemplate(template: string, { folder, files }: Chart): Place | undefined {
  const name = template.slice(template.indexOf("/") + 1);
  return folder && files.has(name) ? { file: posix.join(folder, name) } : undefined;
}

function isTestHook({ object }: Manifest): boolean {
  const hooks = valueAt(object, ["metadata", "annotations", "helm.sh/hook"]);
  return (
    typeof hooks === "string" && hooks.split(",").every((hook) => /^test(?:-success|-failure)?$/i.test(hook.trim()))
  );
}

async function readOutput(folder: string, chart: Chart, context: ProgramContext): Promise<Manifest[]> {
  const output = new Checkout(folder, true);
  const definitions = new Set<string>();
  const reads = output
    .files(folder, () => true)
    .map(async ({ name, path }) => {
      const place = placeOfTemplate(name, chart);
      const manifests = manifestsOfOutput(output.read(path), name, place, context.onSecret);
      if (!/^[^/]+(?:\/charts\/[^/]+)*\/crds\//.test(name)) return manifests;
      // A subchart that is used under two aliases brings its crds/ twice.
      return manifests.filter(({ object }) => definitions.size < definitions.add(stringifyJson(object)).size);
    });
  return (await allOrProblems(reads)).flat().filter((manifest) => !isTestHook(manifest));
}

async function clusterFlags({ cluster }: Job, context: ProgramContext): Promise<string[]> {
  // A values schema can refer to any URL or file, and Helm would fetch it.
  if (!cluster)
    return [`--kube-version=${OFFLINE_KUBE_VERSION}`, ...(context.untrusted ? ["--skip-schema-validation"] : [])];
  // Without --validate, Helm 3 runs `lookup` against the cluster but makes up its Capabilities.
  const validate = (await helmMajorVersion(context)) === 3 ? ["--validate"] : [];
  return ["--dry-run=server", "--take-ownership", "--disable-openapi-validation", ...validate];
}

async function template(
  job: Job,
  folder: string,
  kubeconfig: string | undefined,
  context: ProgramContext,
): Promise<Manifest[]> {
  const { chart, values, release, namespace } = job;
  writeChartFiles(chart.files, join(folder, "chart"));
  const valuesFlags = values.layers.map((text, index) => {
    writeFileSync(join(folder, `values-${index}.yaml`), text);
    return `--values=values-${index}.yaml`;
  });
  const crdsFlag = job.skipCrds ? "--skip-crds" : "--include-crds";
  const flags = [`--namespace=${namespace}`, crdsFlag, ...valuesFlags, ...(await clusterFlags(job, context))];
  const renderInto = async (name: string): Promise<Manifest[]> => {
    const output = join(folder, name);
    mkdirSync(output);
    // What goes to --output-dir is not checked against the cluster. That saves a request for each object, and lets a
    // chart render before its namespace and CRDs exist.
    const args = ["template", ...flags, `--output-dir=${output}`, "--", release, join(folder, "chart", chart.entry)];
    await runHelm(context, args, { cwd: folder, env: kubeconfig ? { KUBECONFIG: kubeconfig } : {} }).catch((error) => {
      const reason = helmReason(error);
      const [, file = "", line] = /([\w.-]+\/(?:[\w.-]+\/)*templates\/[\w./-]+)(?::(\d+))?/.exec(reason) ?? [];
      const place = placeOfTemplate(file, chart);
      const about = { place: place && line ? { ...place, line: Number(line) } : place };
      fail("helm-failed", `Helm failed: ${maskValues(reason.replaceAll(`${folder}/`, ""), values)}`, about);
    });
    return readOutput(output, chart, context);
  };
  const [first = [], second] = await allOrProblems((job.varies ? ["first", "second"] : ["first"]).map(renderInto));
  return second ? markUnstable(first, second) : first;
}

/** Equal jobs are rendered once a run. */
export function renderJob(job: Job, context: ProgramContext): Promise<Manifest[]> {
  const { chart, values, release, namespace, skipCrds, cluster } = job;
  const key = ["helm", chart.key, values.layers, release, namespace, skipCrds, cluster?.key];
  return context.once(key, () =>
    withTemporaryFolder((folder) =>
      cluster
        ? cluster.withKubeconfig((kubeconfig) => template(job, folder, kubeconfig, context))
        : template(job, folder, undefined, context),
    ),
  );
}
