import {
  decodeHelmRecord,
  digest,
  dumpYaml,
  fail,
  HELM_LABELS,
  type HelmHistory,
  type HelmLocation,
  type HelmRelease,
  helmHistoryOf,
  helmLacks,
  helmSelector,
  type StoredRevision,
  stringifyJson,
  valueAt,
} from "@fairlead/model";
import { normalize } from "../../resources/normalize.ts";
import { reportCredentials } from "../../secrets.ts";
import { fingerprintOf } from "../helm/archive.ts";
import { encodeChartFiles } from "../helm/chart-files.ts";
import { type Job, jobOf } from "../helm/job.ts";
import { isHook } from "../helm/output.ts";
import { helmMajorVersion } from "../helm/program.ts";
import { renderStep } from "../helm/render.ts";
import type { StepContext, StepOutput } from "../step-kind.ts";
import { type HelmReleaseConfig, operationSchema } from "./schema.ts";

const RELEASE_NAME = /^(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/;

async function refuseMissingOptions(config: HelmReleaseConfig, context: StepContext): Promise<void> {
  if (!config.disableCRDHooks && !config.recreatePods) return;
  const major = await helmMajorVersion(context);
  if (config.disableCRDHooks) helmLacks(major, "disableCRDHooks", "Use skipCrds, or disableWebhooks for all hooks.");
  if (major > 3) helmLacks(major, "recreatePods", "Put a checksum of the configuration in a Pod annotation instead.");
}

function locationOf({ helmReleaseSettings }: HelmReleaseConfig, { release, namespace }: Job): HelmLocation {
  const { driver = "secret" } = helmReleaseSettings ?? {};
  if (driver === "memory" || driver === "sql") {
    const why =
      driver === "sql" ? "keeps releases where no plan or guard can read them" : "forgets the release at once";
    fail("invalid-project", `Helm's ${driver} driver ${why}. Use secret or configmap.`);
  }
  if (!RELEASE_NAME.test(release)) {
    fail("invalid-project", "A release name is up to 53 lower-case letters, digits, dashes and dots. Set `name`.");
  }
  return { name: release, namespace, kind: driver === "secret" ? "Secret" : "ConfigMap" };
}

/** While the inputs stay as deployed, so does what templates are told, or no plan would ever be empty. */
function operationAfter({ latest, base, next }: HelmHistory, inputs: string): string {
  const unchanged = latest === base && latest?.byFairlead && latest.labels[HELM_LABELS.inputs] === inputs;
  return (unchanged && latest.labels[HELM_LABELS.renderedAs]) || `${base ? "upgrade" : "install"}-${next}`;
}

async function withDeployedValues(job: Job, { base }: HelmHistory, context: StepContext): Promise<Job> {
  const deployed = base && (await decodeHelmRecord(base.stored)).config;
  if (!deployed) return job;
  reportCredentials(deployed, context.onSecret);
  const { layers, documents } = job.values;
  return {
    ...job,
    values: { ...job.values, layers: [dumpYaml(deployed), ...layers], documents: [deployed, ...documents] },
  };
}

export async function renderRelease(config: HelmReleaseConfig, context: StepContext): Promise<StepOutput> {
  await refuseMissingOptions(config, context);
  if (config.waitForJobs && config.skipAwait && !config.atomic) {
    fail("invalid-project", "waitForJobs does nothing with skipAwait. Remove one of them.");
  }
  const authored = await jobOf(config, context);
  const { chart, traits } = authored;
  const location = locationOf(config, authored);
  const inputs = digest(stringifyJson([location, fingerprintOf(chart.files), authored.values.layers]));

  const reuses = config.reuseValues && !config.resetValues;
  const asks = traits.readsOperation || traits.readsRevision;
  const stored =
    reuses || asks
      ? await context.capabilities?.list("v1", location.kind, location.namespace, helmSelector(location))
      : [];
  const history = helmHistoryOf((stored ?? []) as StoredRevision[]);
  const renderedAs = asks ? operationAfter(history, inputs) : undefined;
  const job: Job = {
    ...(reuses ? await withDeployedValues(authored, history, context) : authored),
    isUpgrade: renderedAs?.startsWith("upgrade") ?? false,
    revision: traits.readsRevision ? Number(renderedAs?.split("-")[1]) : undefined,
  };
  const { manifests, crds, tests, recipe } = await renderStep(job, context);

  const helmRelease: HelmRelease = {
    ...location,
    chart: { files: encodeChartFiles(chart.files), entry: chart.entry },
    values: job.values.layers,
    inputs,
    renderedAs,
    crds: crds.map(({ object }) => `${object.kind}/${valueAt(object, ["metadata", "name"])}`),
    hooks: [...manifests.filter(isHook), ...tests].map(({ object }) => {
      const namespace = valueAt(object, ["metadata", "namespace"]);
      return normalize(object, typeof namespace === "string" ? namespace : undefined).attributes;
    }),
    options: operationSchema.parse(config),
  };
  const applied = config.disableWebhooks ? manifests.filter((manifest) => !isHook(manifest)) : manifests;
  return { manifests: applied, namespace: job.namespace, recipe, type: "Helm", helmRelease };
}
