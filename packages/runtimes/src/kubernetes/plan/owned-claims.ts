import { type KubeObject, unlessForbidden } from "@fairlead/kube";
import { memo } from "@fairlead/model";
import { CUSTOM_TIER, dataLostWith, tierOf } from "../kinds.ts";
import type { Survey } from "./survey.ts";

const CLAIM_TYPE = {
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  plural: "persistentvolumeclaims",
  namespaced: true,
};

/** The names of claims, by the UID of each object above them. Null where they may not be listed. */
type Owned = Map<string, string> | null;

const found = new WeakMap<Survey, Map<string | undefined, Promise<Owned>>>();

async function claimsByOwner(namespace: string | undefined, survey: Survey): Promise<Owned> {
  const { cluster, input } = survey;
  const options = { metadataOnly: true, signal: input.signal };
  const claims = await cluster.list({ type: CLAIM_TYPE, namespace }, options).catch(unlessForbidden(null));
  const owned = new Map<string, string>();
  const climb = async ({ metadata }: KubeObject, claim: string): Promise<void> => {
    for (const { apiVersion, kind, name, uid } of metadata.ownerReferences ?? []) {
      // A Pod's own claim is scratch space.
      if (kind === "Pod" || owned.has(uid)) continue;
      owned.set(uid, claim);
      const address = await survey.addressOf({ apiVersion, kind, name, namespace: metadata.namespace });
      const owner = address && (await cluster.get(address, options).catch(unlessForbidden(undefined)));
      if (owner) await climb(owner, claim);
    }
  };
  await Promise.all((claims?.items ?? []).map((claim) => climb(claim, claim.metadata.name)));
  return claims && owned;
}

/** What is lost with a live object. An operator's claims go with the custom resource that owns them, however indirectly. */
export async function dataTakenBy(live: KubeObject, survey: Survey): Promise<string | undefined> {
  const own = dataLostWith(live);
  if (own || tierOf(live) !== CUSTOM_TIER) return own;
  const { namespace, uid = "" } = live.metadata;
  const byNamespace = memo(found, survey, () => new Map());
  const owned: Owned = await memo(byNamespace, namespace, () => claimsByOwner(namespace, survey));
  if (!owned) return "any claims that it owns, which this identity may not list";
  return owned.has(uid) ? `the data of its claim ${owned.get(uid)}` : undefined;
}
