import { type JsonObject, parseJson } from "./json.ts";

export interface HelmReleaseOptions {
  atomic?: boolean;
  cleanupOnFail?: boolean;
  createNamespace?: boolean;
  description?: string;
  disableOpenapiValidation?: boolean;
  disableWebhooks?: boolean;
  forceUpdate?: boolean;
  maxHistory?: number;
  recreatePods?: boolean;
  renderSubchartNotes?: boolean;
  replace?: boolean;
  skipAwait?: boolean;
  timeout?: number;
  waitForJobs?: boolean;
}

/** Where Helm keeps a release's revisions. */
export interface HelmLocation {
  name: string;
  namespace: string;
  kind: "Secret" | "ConfigMap" | "SQL";
}

/** From Chart.yaml. */
export interface ChartMetadata {
  name: string;
  version: string;
  appVersion?: string;
}

/** What a result says of a `helmRelease` step. */
export interface HelmReleaseResult {
  step: string;
  context?: string;
  /** The objects that the step renders, less its hooks and crds/. Each is `namespace/name`, under `Kind/apiVersion`. */
  resourceNames: Record<string, string[]>;
  /** Of Helm's latest revision. Absent while there is none. */
  status?: Omit<ChartMetadata, "name"> & {
    name: string;
    namespace: string;
    chart: string;
    revision: number;
    status: string;
  };
}

/** All that Helm needs for a `helmRelease` step, so that a rollback needs neither the checkout nor a repository. */
export interface HelmRelease extends HelmLocation {
  /** Contents are in base64. `entry` is what Helm is pointed at. */
  chart: { files: Record<string, string>; entry: string; metadata: ChartMetadata };
  /** All its values, as one YAML document. */
  values: string;
  /** A digest of the chart and its authored values. */
  inputs: string;
  /** What its templates were told of the release. Absent when none of them asks. */
  renderedAs?: string;
  /** `Kind/name` of what comes from crds/. */
  crds: string[];
  /** As the chart rendered them, tests too. */
  hooks: JsonObject[];
  options: HelmReleaseOptions;
}

/** Fairlead's labels on a revision. Helm copies them to later revisions, so they count only where `revision` fits. */
export const HELM_LABELS = {
  revision: "fairlead.dev/revision",
  owner: "fairlead.dev/release-of",
  inputs: "fairlead.dev/inputs",
  renderedAs: "fairlead.dev/rendered-as",
  digest: "fairlead.dev/digest",
};

/** A Secret or ConfigMap of Helm's, or a row of its database in that shape. */
export type StoredRevision = JsonObject & { kind: string; metadata: { name: string; labels?: Record<string, string> } };

export interface HelmRevision<Stored = StoredRevision> {
  number: number;
  status: string;
  labels: Record<string, string>;
  /** Fairlead made this very revision. */
  byFairlead: boolean;
  stored: Stored;
}

export interface HelmHistory<Stored = StoredRevision> {
  /** Oldest first. */
  revisions: HelmRevision<Stored>[];
  latest?: HelmRevision<Stored>;
  /** What an upgrade starts from. Absent when the next operation is an install. */
  base?: HelmRevision<Stored>;
  next: number;
}

/** The fields of Helm's record that Fairlead reads. */
export interface HelmRecord {
  info: { status: string; description?: string };
  chart?: { metadata?: ChartMetadata };
  config?: JsonObject;
  manifest?: string;
  hooks?: { manifest: string; events?: string[]; weight?: number; delete_policies?: string[] }[];
  apply_method?: string;
}

export function helmSelector({ name }: HelmLocation): string {
  return `owner=helm,name=${name}`;
}

export function helmHistoryOf<Stored extends StoredRevision>(objects: Stored[]): HelmHistory<Stored> {
  const revisions = objects
    .map((stored): HelmRevision<Stored> => {
      const labels = stored.metadata.labels ?? {};
      const byFairlead = labels[HELM_LABELS.revision] === labels.version;
      return { number: Number(labels.version), status: labels.status ?? "", labels, byFairlead, stored };
    })
    .sort((one, other) => one.number - other.number);
  const latest = revisions.at(-1);
  const base = latest?.status === "uninstalled" ? undefined : revisions.findLast(({ status }) => status === "deployed");
  return { revisions, latest, base, next: (latest?.number ?? 0) + 1 };
}

export async function decodeHelmRecord({ kind, data }: StoredRevision): Promise<HelmRecord> {
  const { gunzipSync } = await import("node:zlib");
  const text = String((data as JsonObject).release);
  const encoded = kind === "Secret" ? Buffer.from(text, "base64").toString() : text;
  return parseJson<HelmRecord>(gunzipSync(Buffer.from(encoded, "base64")).toString());
}
