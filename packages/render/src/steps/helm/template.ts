import { join } from "node:path";
import {
  allows,
  fail,
  helmLacks,
  helmReason,
  ProgramError,
  problem,
  requirePrivilege,
  WITHOUT_OBJECT_CHECKS,
  withTemporaryFolder,
} from "@fairlead/model";
import { allOrProblems } from "../../problems.ts";
import type { ProgramContext } from "../step-kind.ts";
import { looseFilesOf } from "./chart.ts";
import { writeChartFiles } from "./chart-files.ts";
import { type Job, OFFLINE_KUBE_VERSION } from "./job.ts";
import { orderedJob } from "./ordered.ts";
import { type ChartOutput, placeOfTemplate, postRender, printedFiles, readOutput } from "./output.ts";
import { helmMajorVersion, runHelm } from "./program.ts";
import { markUnstable } from "./unstable.ts";
import { maskValues } from "./values.ts";

/** `helm template` has no flag for the revision. Helm runs the deepest template first, and all share one `.Release`. */
const FIRST_TEMPLATE = `templates/${"0/".repeat(40)}revision.yaml`;

/** Returns what Helm is pointed at. */
function writeChart({ chart, revision = 1 }: Job, folder: string): string {
  if (revision === 1) {
    writeChartFiles(chart.files, folder);
    return join(folder, chart.entry);
  }
  const files = looseFilesOf(chart);
  writeChartFiles(files.set(FIRST_TEMPLATE, Buffer.from(`{{ $_ := set .Release "Revision" ${revision} }}`)), folder);
  return folder;
}

async function capabilityFlags({ traits, kubeVersion, apiVersions }: Job, context: ProgramContext): Promise<string[]> {
  const cluster = traits.readsCluster ? context.capabilities : undefined;
  const stated = async (): Promise<string[]> => [
    `--kube-version=${kubeVersion ?? (await cluster?.kubeVersion()) ?? OFFLINE_KUBE_VERSION}`,
    ...[...((await cluster?.apiVersions()) ?? []), ...(apiVersions ?? [])].map((api) => `--api-versions=${api}`),
  ];
  // A values schema can refer to any URL or file, and Helm would fetch it.
  if (!cluster) return [...(await stated()), ...(context.untrusted ? ["--skip-schema-validation"] : [])];
  // `tpl` can spell a `lookup` that no search finds. Without the server it finds nothing.
  if (!allows(context.allow, "lookup")) return stated();
  const major = await helmMajorVersion(context);
  const onServer = ["--dry-run=server"];
  // Without --validate, Helm 3 runs `lookup` against the cluster but makes up its Capabilities.
  if (!kubeVersion && !apiVersions) return major === 3 ? [...onServer, "--validate"] : onServer;
  if (!traits.looksUp) return stated();
  if (major === 3) return [...onServer, ...(await stated())];
  return helmLacks(major, "kube_version and api_versions for a chart that uses `lookup`", "Remove them.");
}

async function lint(job: Job, args: string[], folder: string, context: ProgramContext): Promise<void> {
  const version = job.kubeVersion ?? (await context.capabilities?.kubeVersion()) ?? OFFLINE_KUBE_VERSION;
  const flags = ["--quiet", `--kube-version=${version}`, ...(context.untrusted ? ["--skip-schema-validation"] : [])];
  await runHelm(context, ["lint", ...flags, ...args], { cwd: folder, input: job.values.text }).catch((error) => {
    const findings = error instanceof ProgramError ? error.stdout.match(/^\[ERROR\].*/gm) : undefined;
    const reason = (findings?.join("\n") ?? helmReason(error)).replaceAll(`${folder}/`, "");
    fail("helm-lint", `helm lint failed: ${maskValues(reason, job.values)}`);
  });
}

async function template(
  job: Job,
  folder: string,
  kubeconfig: string | undefined,
  context: ProgramContext,
): Promise<ChartOutput> {
  const { chart, values, release, postrender } = job;
  const entry = writeChart(orderedJob(job), join(folder, "chart"));
  // Values and what is rendered from them may be secrets, so they pass through pipes.
  const inputs = ["--values=-", `--namespace=${job.namespace}`];
  const flags = [
    ...inputs,
    job.skipCrds ? "--skip-crds" : "--include-crds",
    ...(job.isUpgrade ? ["--is-upgrade"] : []),
    ...(await capabilityFlags(job, context)),
  ];
  const args = ["template", ...flags, "--", release, entry];
  // That saves a request for each object, and lets a chart render before its namespace and CRDs exist.
  const env = { ...WITHOUT_OBJECT_CHECKS, ...(kubeconfig && { KUBECONFIG: kubeconfig }) };
  const render = async (): Promise<ChartOutput> => {
    const printed = await runHelm(context, args, { cwd: folder, env, input: values.text }).catch((error) => {
      const reason = helmReason(error);
      const [, file = "", line] = /([\w.-]+\/(?:[\w.-]+\/)*templates\/[\w./-]+)(?::(\d+))?/.exec(reason) ?? [];
      const place = placeOfTemplate(file, chart);
      const about = { place: place && line ? { ...place, line: Number(line) } : place };
      return fail("helm-failed", `Helm failed: ${maskValues(reason.replaceAll(`${folder}/`, ""), values)}`, about);
    });
    const files = printedFiles(printed, chart);
    const read = await readOutput(files, chart, context);
    if (job.debug) {
      const message = `helm ${args.join(" ").replaceAll(`${folder}/`, "")} rendered ${[...files.keys()].join(", ")}.`;
      read.warnings.push(problem("helm-debug", message));
    }
    return postrender ? { ...read, templated: await postRender(read.templated, postrender, context) } : read;
  };
  const renders = await allOrProblems(job.traits.varies ? [render(), render()] : [render()]);
  if (job.lint) await lint(job, [...inputs, "--", entry], folder, context);
  const [first, second] = renders as [ChartOutput, ChartOutput?];
  return second ? { ...first, templated: markUnstable(first.templated, second.templated) } : first;
}

/** Equal jobs are run once. */
export function runJob(job: Job, context: ProgramContext): Promise<ChartOutput> {
  const cluster = job.traits.readsCluster ? context.capabilities : undefined;
  if (cluster && job.traits.looksUp) requirePrivilege(context.allow, "lookup");
  if (job.chart.traits.fetches && !context.untrusted) requirePrivilege(context.allow, "downloads");
  const inputs = { ...job, chart: job.chart.key, values: job.values.text };
  return context.once(["helm", inputs, cluster?.key], () =>
    withTemporaryFolder((folder) =>
      cluster
        ? cluster.withKubeconfig((kubeconfig) => template(job, folder, kubeconfig, context))
        : template(job, folder, undefined, context),
    ),
  );
}
