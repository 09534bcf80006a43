import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  allows,
  fail,
  helmLacks,
  helmReason,
  ProgramError,
  problem,
  requirePrivilege,
  withTemporaryFolder,
} from "@fairlead/model";
import { allOrProblems } from "../../problems.ts";
import type { ProgramContext } from "../step-kind.ts";
import { unpackChart } from "./archive.ts";
import { writeChartFiles } from "./chart-files.ts";
import { type Job, OFFLINE_KUBE_VERSION } from "./job.ts";
import { type ChartOutput, placeOfTemplate, postRender, readOutput } from "./output.ts";
import { helmMajorVersion, runHelm } from "./program.ts";
import { markUnstable } from "./unstable.ts";
import { maskValues } from "./values.ts";

/** `helm template` has no flag for the revision. Helm runs the deepest template first, and all share one `.Release`. */
const FIRST_TEMPLATE = `templates/${"0/".repeat(40)}revision.yaml`;

/** Returns what Helm is pointed at. */
function writeChart({ chart, revision = 1 }: Job, folder: string): string {
  const archive = chart.files.get(chart.entry);
  if (revision === 1) {
    writeChartFiles(chart.files, folder);
    return join(folder, chart.entry);
  }
  const files = archive ? unpackChart(archive) : new Map(chart.files);
  // It was applied when the chart was packaged.
  if (archive) files.delete(".helmignore");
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
  const onServer = ["--dry-run=server", "--take-ownership", "--disable-openapi-validation"];
  // Without --validate, Helm 3 runs `lookup` against the cluster but makes up its Capabilities.
  if (!kubeVersion && !apiVersions) return major === 3 ? [...onServer, "--validate"] : onServer;
  if (!traits.looksUp) return stated();
  if (major === 3) return [...onServer, ...(await stated())];
  return helmLacks(major, "kube_version and api_versions for a chart that uses `lookup`", "Remove them.");
}

async function lint(job: Job, args: string[], folder: string, context: ProgramContext): Promise<void> {
  const version = job.kubeVersion ?? (await context.capabilities?.kubeVersion()) ?? OFFLINE_KUBE_VERSION;
  const flags = ["--quiet", `--kube-version=${version}`, ...(context.untrusted ? ["--skip-schema-validation"] : [])];
  await runHelm(context, ["lint", ...flags, ...args], { cwd: folder }).catch((error) => {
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
  const entry = writeChart(job, join(folder, "chart"));
  const inputs = values.layers.map((text, index) => {
    writeFileSync(join(folder, `values-${index}.yaml`), text);
    return `--values=values-${index}.yaml`;
  });
  inputs.push(`--namespace=${job.namespace}`);
  const flags = [
    ...inputs,
    job.skipCrds ? "--skip-crds" : "--include-crds",
    ...(job.isUpgrade ? ["--is-upgrade"] : []),
    ...(await capabilityFlags(job, context)),
  ];
  const renderInto = async (name: string): Promise<ChartOutput> => {
    const output = join(folder, name);
    mkdirSync(output);
    // What goes to --output-dir is not checked against the cluster. That saves a request for each object, and lets a
    // chart render before its namespace and CRDs exist.
    // The path is relative so that a Helm which outlives a killed run cannot make the removed folder again.
    const args = ["template", ...flags, `--output-dir=${name}`, "--", release, entry];
    await runHelm(context, args, { cwd: folder, env: kubeconfig ? { KUBECONFIG: kubeconfig } : {} }).catch((error) => {
      const reason = helmReason(error);
      const [, file = "", line] = /([\w.-]+\/(?:[\w.-]+\/)*templates\/[\w./-]+)(?::(\d+))?/.exec(reason) ?? [];
      const place = placeOfTemplate(file, chart);
      const about = { place: place && line ? { ...place, line: Number(line) } : place };
      fail("helm-failed", `Helm failed: ${maskValues(reason.replaceAll(`${folder}/`, ""), values)}`, about);
    });
    const read = await readOutput(output, chart, context);
    if (job.debug) {
      const written = readdirSync(output, { recursive: true, encoding: "utf8" }).filter((file) => /\.\w+$/.test(file));
      const message = `helm ${args.join(" ").replaceAll(`${folder}/`, "")} wrote ${written.sort().join(", ")}.`;
      read.warnings.push(problem("helm-debug", message));
    }
    return postrender ? { ...read, templated: await postRender(read.templated, postrender, context) } : read;
  };
  const renders = await allOrProblems((job.traits.varies ? ["first", "second"] : ["first"]).map(renderInto));
  if (job.lint) await lint(job, [...inputs, "--", entry], folder, context);
  const [first, second] = renders as [ChartOutput, ChartOutput?];
  return second ? { ...first, templated: markUnstable(first.templated, second.templated) } : first;
}

/** Equal jobs are run once. */
export function runJob(job: Job, context: ProgramContext): Promise<ChartOutput> {
  const cluster = job.traits.readsCluster ? context.capabilities : undefined;
  if (cluster && job.traits.looksUp) requirePrivilege(context.allow, "lookup");
  if (job.chart.traits.fetches && !context.untrusted) requirePrivilege(context.allow, "downloads");
  const inputs = { ...job, chart: job.chart.key, values: job.values.layers };
  return context.once(["helm", inputs, cluster?.key], () =>
    withTemporaryFolder((folder) =>
      cluster
        ? cluster.withKubeconfig((kubeconfig) => template(job, folder, kubeconfig, context))
        : template(job, folder, undefined, context),
    ),
  );
}
