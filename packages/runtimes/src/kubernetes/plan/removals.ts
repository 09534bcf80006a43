import { type Address, type KubeObject, unlessForbidden } from "@fairlead/kube";
import { groupKind, type PlannedChange, parseId, type ResourceRecord, releaseNamespace } from "@fairlead/model";
import { type Item, ownerLabelOf } from "../item.ts";
import { CRD, dataLostWith, definedType, hasKeepPolicy, NAMESPACE } from "../kinds.ts";
import { CANARY_OF_LABEL, OWNER_LABEL } from "../labels.ts";
import { secretPaths } from "../secrets.ts";
import { visible } from "../visible.ts";
import { dataTakenBy } from "./owned-claims.ts";
import type { Survey } from "./survey.ts";

/** A recorded object that has left the spec and is still the target's. */
export interface Removal {
  record: ResourceRecord;
  address: Address;
  live: KubeObject;
  /** Absent while another target of this run is taking the object over. */
  change?: PlannedChange;
}

/** Where other targets' objects are looked for before a namespace goes. */
const TENANT_KINDS = Object.entries({
  v1: ["ConfigMap", "Secret", "Service", "ServiceAccount", "PersistentVolumeClaim"],
  "apps/v1": ["Deployment", "StatefulSet", "DaemonSet"],
  "batch/v1": ["CronJob"],
}).flatMap(([apiVersion, kinds]) => kinds.map((kind) => ({ apiVersion, kind })));

export function removalOf(id: string, step: string, object: KubeObject): PlannedChange {
  const { apiVersion, kind, metadata } = object;
  // A canary's objects are copies, and the ledger knows only where secrets stand in the originals.
  const before = visible(metadata.labels?.[CANARY_OF_LABEL] ? { apiVersion, kind, metadata } : object);
  const keep = hasKeepPolicy(object) ? "its resource-policy is keep" : undefined;
  return { id, step, action: "delete", before, sensitive: secretPaths(before), takesData: dataLostWith(object), keep };
}

/** Undefined when the object is gone, going, or no longer the one that this target made. */
export async function findRemoval(record: ResourceRecord, survey: Survey): Promise<Removal | undefined> {
  const address = await survey.addressOf(parseId(record.id));
  const live = address && (await survey.live.read(address, true));
  if (!address || !live || live.metadata.deletionTimestamp) return undefined;
  if (!survey.owners.includes(ownerLabelOf(live) ?? "")) return undefined;
  if (record.uid !== undefined && record.uid !== live.metadata.uid) {
    survey.warn("recreated", `${record.id} was recreated by someone else, so it is left in the cluster.`, record);
    return undefined;
  }
  if (survey.input.neighbours.claimant(record.id)) return { record, address, live };
  const takesData = await dataTakenBy(live, survey);
  return { record, address, live, change: { ...removalOf(record.id, record.step, live), takesData } };
}

/** Whether deleting `container`, a namespace or a CRD, would take `object` with it. */
function holds(container: KubeObject, object: KubeObject): boolean {
  if (groupKind(container) === NAMESPACE) return object.metadata.namespace === container.metadata.name;
  return groupKind(object) === groupKind(definedType(container));
}

function takesAlong({ kind, metadata }: KubeObject): string {
  return `deleting it would also delete ${kind} ${metadata.name}`;
}

/** Why other targets' objects stand in the way, or may. */
async function foreignTenancy(container: KubeObject, survey: Survey): Promise<string | undefined> {
  const isNamespace = groupKind(container) === NAMESPACE;
  const kinds = isNamespace ? TENANT_KINDS : [definedType(container)];
  const labelSelector = `${OWNER_LABEL},${OWNER_LABEL} notin (${survey.owners})`;
  const found = await Promise.all(
    kinds.map(async ({ apiVersion, kind }) => {
      const type = await survey.cluster.resolveAnyVersion(apiVersion, kind);
      const address = type && { type, namespace: isNamespace ? container.metadata.name : undefined };
      const listing =
        address && survey.cluster.list(address, { labelSelector, metadataOnly: true, signal: survey.input.signal });
      const list = await listing?.catch(unlessForbidden(null));
      if (list === null)
        return `this identity may not list ${kind} objects, to see whether other targets have any there`;
      // Controllers copy labels onto what they make, and those objects are no target's.
      const tenant = list?.items.find(({ metadata }) => !metadata.ownerReferences?.length);
      return tenant && takesAlong(tenant);
    }),
  );
  return found.find(Boolean);
}

async function whyStillNeeded(
  container: KubeObject,
  staying: KubeObject[],
  survey: Survey,
): Promise<string | undefined> {
  if (groupKind(container) === NAMESPACE && container.metadata.name === releaseNamespace(survey.input.target.backend)) {
    return "releases are stored in it";
  }
  const tenant = staying.find((object) => holds(container, object));
  return tenant ? takesAlong(tenant) : foreignTenancy(container, survey);
}

/** No approval lets a namespace or CRD take along what the plan does not delete, or what another target owns. */
export async function keepNeededContainers(removals: Removal[], items: Item[], survey: Survey): Promise<void> {
  const containers = removals.filter(({ live }) => [NAMESPACE, CRD].includes(groupKind(live)));
  if (containers.length === 0) return;
  const kept = removals.filter(({ change }) => !change || change.keep);
  const others = survey.input.neighbours.upstream.flatMap(({ spec }) => spec.resources);
  const staying = [
    ...items.map(({ object }) => object),
    ...kept.map(({ live }) => live),
    ...others.map(({ attributes }) => attributes as KubeObject),
  ];
  await Promise.all(
    containers.map(async ({ live, change }) => {
      if (!change) return;
      change.keep ??= await whyStillNeeded(live, staying, survey);
      change.takesAlong = removals.filter((removal) => holds(live, removal.live)).map(({ record }) => record.id);
    }),
  );
}
