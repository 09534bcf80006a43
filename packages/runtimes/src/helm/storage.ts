import { gzipSync } from "node:zlib";
import type { KubeObject } from "@fairlead/kube";
import {
  type ApplyContext,
  decodeHelmRecord,
  dumpYaml,
  fail,
  formatId,
  HELM_LABELS,
  type HelmHistory,
  type HelmLocation,
  type HelmRecord,
  type HelmRevision,
  helmHistoryOf,
  identityOf,
  isObject,
  type Json,
  parseId,
  parseYamlDocuments,
  stringifyJson,
} from "@fairlead/model";
import { refOf } from "../kubernetes/item.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { type Driver, driverOf } from "./drivers.ts";

export type History = HelmHistory<KubeObject>;
export type Revision = HelmRevision<KubeObject>;
/** A revision's ordinary objects, by identity. */
export type Manifest = Map<string, { id: string; object: KubeObject }>;

const API_VERSION = "helm.sh/v3";
const KINDS = { Secret: "Release", ConfigMap: "ConfigMapRelease", SQL: "SqlRelease" };
const SETTLED = ["deployed", "failed", "uninstalled"];

export function releaseId({ kind, namespace, name }: HelmLocation): string {
  return formatId({ apiVersion: API_VERSION, kind: KINDS[kind], namespace, name });
}

/** Undefined for the id of anything but a Helm release. */
export function locationOf(id: string): HelmLocation | undefined {
  const { apiVersion, kind, namespace = "", name } = parseId(id);
  const stored = (Object.keys(KINDS) as HelmLocation["kind"][]).find((one) => KINDS[one] === kind);
  return apiVersion === API_VERSION && stored ? { kind: stored, namespace, name } : undefined;
}

/** Helm trims each document and ends it anew, which would alter a block of text that stands last. */
export function manifestText(objects: Json[]): string {
  return objects.map((object) => `---\n${dumpYaml(object, { trimmable: true })}`).join("");
}

function objectsIn(document: Json): KubeObject[] {
  if (!isObject(document)) return [];
  const isList = String(document.kind).endsWith("List") && Array.isArray(document.items);
  if (isList) return (document.items as Json[]).flatMap(objectsIn);
  return isObject(document.metadata) ? [document as KubeObject] : [];
}

/** What Helm has stored of one release. */
export class Storage {
  readonly location: HelmLocation;
  readonly id: string;
  readonly #survey: Survey;
  readonly #driver: Driver;

  constructor(location: HelmLocation, survey: Survey) {
    this.location = location;
    this.id = releaseId(location);
    this.#survey = survey;
    this.#driver = driverOf(location, survey.cluster, survey.input.masker);
  }

  async history(signal?: AbortSignal): Promise<History> {
    return helmHistoryOf(await this.#driver.list(signal));
  }

  /** Hand-made revisions inherit the label, so this holds for a release that was changed by hand too. */
  isOurs({ latest }: History): boolean {
    return this.#survey.owners.includes(latest?.labels[HELM_LABELS.owner] ?? "");
  }

  /** Fails unless the release is idle, or was left busy by a run of this target that was cut short. */
  refuseIfBusy(history: History): void {
    const { latest, revisions } = history;
    if (!latest || !/^pending|^uninstalling/.test(latest.status)) return;
    const cutShort = this.#survey.input.ledger.releases.at(-1)?.phase !== "succeeded";
    const before = revisions.at(-2);
    // Helm's own rollback and uninstall set no labels.
    const undoes = latest.status === "pending-rollback" && before?.byFairlead && before.status === "failed";
    const begunHere = latest.status === "uninstalling" || undoes ? cutShort : latest.byFairlead;
    if (this.isOurs(history) && begunHere) return;
    const { name, namespace } = this.location;
    const remedy = `If that run is dead, settle it with \`helm rollback -n ${namespace} ${name}\` or \`helm uninstall\`.`;
    const message = `The Helm release ${name} is ${latest.status} at revision ${latest.number}, which someone else began.`;
    fail("helm-busy", `${message} ${remedy}`, { id: this.id });
  }

  async read(revision: Revision): Promise<HelmRecord> {
    return decodeHelmRecord((await this.#driver.whole(revision.stored.metadata.name)) ?? this.failAsChanged());
  }

  async manifestOf(text = ""): Promise<Manifest> {
    const objects = parseYamlDocuments(text, `the manifest of ${this.id}`).flatMap(objectsIn);
    const entries = objects.map(async (object) => {
      const ref = refOf(object);
      const namespaced = (await this.#survey.addressOf(ref))?.type.namespaced ?? true;
      const id = formatId({ ...ref, namespace: namespaced ? ref.namespace || this.location.namespace : undefined });
      return [identityOf(id), { id, object }] as const;
    });
    return new Map(await Promise.all(entries));
  }

  failAsChanged(): never {
    const message = `The Helm release ${this.location.name} was changed after it was planned. Run again.`;
    return fail("changed-meanwhile", message, { id: this.id });
  }

  /** Helm refuses to go on from a revision that never ended. */
  async settle({ latest }: History, context: ApplyContext): Promise<void> {
    if (!latest || SETTLED.includes(latest.status)) return;
    const info = { status: "failed", description: "Interrupted" };
    await this.#edit(latest, (record) => ({ ...record, info: { ...record.info, ...info } }), context);
  }

  /** Helm deletes what a revision's manifest lists. While `use` runs, that lists only what `stays`. */
  async withTrimmed(
    revision: Revision,
    stays: (identity: string) => boolean,
    context: ApplyContext,
    use: () => Promise<void>,
  ): Promise<void> {
    const { manifest } = await this.read(revision);
    const all = [...(await this.manifestOf(manifest))];
    const kept = all.flatMap(([identity, { object }]) => (stays(identity) ? [object] : []));
    if (kept.length === all.length) return use();
    const trimmed = manifestText(kept);
    const restore = (one: Revision): Promise<void> => this.#edit(one, (record) => ({ ...record, manifest }), context);
    await this.#edit(revision, (record) => ({ ...record, manifest: trimmed }), context);
    try {
      await use();
    } catch (error) {
      // Helm's rollback copies the manifest as it then stands.
      const { latest } = await this.history();
      const isRollback = latest && latest.number > revision.number && !latest.byFairlead;
      if (isRollback && !context.fence.signal.aborted && (await this.read(latest)).manifest === trimmed)
        await restore(latest);
      throw error;
    } finally {
      if (!context.fence.signal.aborted) await restore(revision);
    }
  }

  /** Has Helm forget the release, and touches none of its objects. */
  async erase({ revisions }: History, context: ApplyContext): Promise<void> {
    // The latest goes last, so that what a killed run leaves is still known to be ours.
    for (const { stored } of revisions) await this.#driver.delete(stored, context);
  }

  async #edit(revision: Revision, edit: (record: HelmRecord) => HelmRecord, context: ApplyContext): Promise<void> {
    const stored = await this.#driver.whole(revision.stored.metadata.name);
    if (!stored) return;
    const record = edit(await decodeHelmRecord(stored));
    await this.#driver.update(stored, record.info.status, gzipSync(stringifyJson(record)).toString("base64"), context);
  }
}
