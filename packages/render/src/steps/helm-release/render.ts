import {
  decodeHelmRecord,
  digest,
  fail,
  HELM_LABELS,
  HELM_SQL_VARIABLE,
  type HelmHistory,
  type HelmLocation,
  type HelmRelease,
  helmHistoryOf,
  helmLacks,
  helmSelector,
  helmSqlPassword,
  listSqlRevisions,
  requireVariable,
  type StoredRevision,
  stringifyJson,
  valueAt,
} from "@fairlead/model";
import { normalize } from "../../resources/normalize.ts";
import { reportCredentials } from "../../secrets.ts";
import { fingerprintOf } from "../helm/archive.ts";
import { metadataOf } from "../helm/chart.ts";
import { encodeChartFiles } from "../helm/chart-files.ts";
import { type Job, jobOf } from "../helm/job.ts";
import { isHook } from "../helm/output.ts";
import { helmMajorVersion } from "../helm/program.ts";
import { chartInputsOf, renderStep } from "../helm/render.ts";
import { valuesOf } from "../helm/values.ts";
import type { StepContext, StepOutput } from "../step-kind.ts";
import { type HelmReleaseConfig, operationSchema } from "./schema.ts";

const RELEASE_NAME = /^(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/;

async function refuseMissingOptions(config: HelmReleaseConfig, context: StepContext): Promise<void> {
  const inMemory = config.helmReleaseSettings?.driver === "memory";
  if (!config.disableCRDHooks && !config.recreatePods && !inMemory) return;
  const major = await helmMajorVersion(context);
  if (inMemory) {
    const remedy =
      "With that driver its command line sends the cluster nothing. A `helm` step stores no release either.";
    helmLacks(major, "a memory driver that can install", remedy);
  }
  if (config.disableCRDHooks) helmLacks(major, "disableCRDHooks", "Use skipCrds, or disableWebhooks for all hooks.");
  if (major > 3) helmLacks(major, "recreatePods", "Put a checksum of the configuration in a Pod annotation instead.");
}

function locationOf({ helmReleaseSettings }: HelmReleaseConfig, { release, namespace }: Job): HelmLocation {
  const { driver = "secret" } = helmReleaseSettings ?? {};
  if (!RELEASE_NAME.test(release)) {
    fail("invalid-project", "A release name is up to 53 lower-case letters, digits, dashes and dots. Set `name`.");
  }
  return { name: release, namespace, kind: driver === "sql" ? "SQL" : driver === "secret" ? "Secret" : "ConfigMap" };
}

/** With their records. An offline render finds none. */
async function storedRevisions(
  location: HelmLocation,
  { capabilities, onSecret }: StepContext,
): Promise<StoredRevision[]> {
  const { kind, namespace } = location;
  if (!capabilities) return [];
  if (kind !== "SQL")
    return (await capabilities.list("v1", kind, namespace, helmSelector(location))) as StoredRevision[];
  onSecret(helmSqlPassword());
  return listSqlRevisions(location, "all");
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
  return { ...job, values: valuesOf([deployed, ...job.values.documents], job.values.secrets) };
}

export async function renderRelease(config: HelmReleaseConfig, context: StepContext): Promise<StepOutput> {
  await refuseMissingOptions(config, context);
  if (config.waitForJobs && config.skipAwait && !config.atomic) {
    fail("invalid-project", "waitForJobs does nothing with skipAwait. Remove one of them.");
  }
  const authored = await jobOf(config, context);
  const { chart, traits } = authored;
  const location = locationOf(config, authored);
  if (location.kind === "SQL" && !context.untrusted) requireVariable(context.allow, HELM_SQL_VARIABLE);
  const inputs = digest(stringifyJson([location, fingerprintOf(chart.files), authored.values.text]));

  const reuses = config.reuseValues && !config.resetValues;
  const asks = traits.readsOperation || traits.readsRevision;
  const history = helmHistoryOf(reuses || asks ? await storedRevisions(location, context) : []);
  const renderedAs = asks ? operationAfter(history, inputs) : undefined;
  const job: Job = {
    ...(reuses ? await withDeployedValues(authored, history, context) : authored),
    isUpgrade: renderedAs?.startsWith("upgrade") ?? false,
    revision: traits.readsRevision ? Number(renderedAs?.split("-")[1]) : undefined,
  };
  const { manifests, crds, tests, recipe } = await renderStep(job, context);

  const helmRelease: HelmRelease = {
    ...location,
    chart: { files: encodeChartFiles(chart.files), entry: chart.entry, metadata: metadataOf(chart) },
    values: job.values.text,
    inputs,
    renderedAs,
    crds: crds.map(({ object }) => `${object.kind}/${valueAt(object, ["metadata", "name"])}`),
    hooks: [...manifests.filter(isHook), ...tests].map(({ object }) => {
      const namespace = valueAt(object, ["metadata", "namespace"]);
      return normalize(object, typeof namespace === "string" ? namespace : undefined).attributes;
    }),
    options: operationSchema().parse(config),
  };
  const applied = config.disableWebhooks ? manifests.filter((manifest) => !isHook(manifest)) : manifests;
  const chartInputs = chartInputsOf(authored);
  return { manifests: applied, namespace: job.namespace, recipe, chartInputs, type: "Helm", helmRelease };
}
