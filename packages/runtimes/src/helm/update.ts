import { ApiError, FIELD_MANAGER, hasStatus, type KubeObject, type ManagedFieldsEntry } from "@fairlead/kube";
import { equalJson, groupKind, identityOf, type JsonObject, valueAt, withValue } from "@fairlead/model";
import { type Claim, claimFields } from "../kubernetes/fields/claim.ts";
import { type Intent, settle } from "../kubernetes/fields/ownership.ts";
import type { Item } from "../kubernetes/item.ts";
import { API_SERVICE, CUSTOM_TIER, tierOf } from "../kubernetes/kinds.ts";
import { type Call, type Prelude, type Preview, previewUpdate, sendPrelude } from "../kubernetes/plan/preview.ts";
import type { UpdateRequest } from "../kubernetes/plan/survey.ts";
import { visible } from "../kubernetes/visible.ts";
import type { Release } from "./release.ts";
import { threeWayPatch } from "./three-way.ts";

export const HELM_MANAGER = "helm";

function asHelm(call: Call): Call {
  return { ...call, options: { ...call.options, fieldManager: HELM_MANAGER } };
}

/** Helm sends every object of a release, so a field that is to be left alone is given its live value. */
export function bodyOf(live: KubeObject, intent: Intent, lastSent: JsonObject[]): KubeObject {
  const { desired, pin, leave } = intent;
  const left = [...leave, ...settle(live, intent).left.map(({ path }) => path)];
  return [
    ...pin.filter((path) => valueAt(live, path) !== undefined),
    ...left.filter((path) => [desired, ...lastSent].some((sent) => valueAt(sent, path) !== undefined)),
  ].reduce((body, path) => withValue(body, path, valueAt(live, path)), desired);
}

/** The fields that must become Helm's, so that its apply can remove them: Fairlead's own, and an adopted object's. */
function claimForHelm(live: KubeObject, intent: Intent): Claim {
  const swapped = live.metadata.managedFields?.map((entry): ManagedFieldsEntry => {
    if (entry.manager === FIELD_MANAGER) return { ...entry, operation: "Update" };
    return entry.manager === HELM_MANAGER && entry.operation === "Apply" ? { ...entry, manager: FIELD_MANAGER } : entry;
  });
  const claim = claimFields(
    { ...live, metadata: { ...live.metadata, managedFields: swapped } },
    intent,
    intent.adopting,
  );
  const [ours, ...others] = claim.managedFields ?? [];
  return ours ? { ...claim, managedFields: [{ ...ours, manager: HELM_MANAGER }, ...others] } : claim;
}

function patchClientSide(call: Call, lastSent: JsonObject[], body: KubeObject): Promise<KubeObject> {
  const { cluster, address, options } = asHelm(call);
  const send = (type: "strategic" | "merge"): Promise<KubeObject> =>
    cluster.patch(address, type, threeWayPatch(lastSent, body, type), options);
  return send("strategic").catch((error) => {
    // Custom resources know no strategic merge.
    if (!hasStatus(error, 415)) throw error;
    return send("merge");
  });
}

/** A dry-run of the request that Helm will send. */
export async function previewHelmUpdate(
  { item, call, live, intent }: UpdateRequest,
  release: Release,
): Promise<Preview> {
  const [method, lastSent] = await Promise.all([release.method(), release.lastSent(item)]);
  const body = bodyOf(live, intent, lastSent);
  if (method === "client-side") return { answer: await patchClientSide(call, lastSent, body) };
  if (method === "replace") return { answer: await sendPrelude(asHelm(call), { kind: "put" }, body, live) };
  const settlement = { ...settle(live, intent), body, claim: claimForHelm(live, intent) };
  return previewUpdate(asHelm(call), settlement, live, item.step.options.replaceOnError === true);
}

/** Whether sending the object again would change nothing. A refusal proves nothing, and is the next plan's to report. */
export async function isAtRest(request: UpdateRequest, release: Release): Promise<boolean> {
  const { item, live } = request;
  try {
    const { answer } = await previewHelmUpdate(request, release);
    return equalJson(visible(live, item.object), visible(answer, item.object));
  } catch (error) {
    if (error instanceof ApiError) return false;
    throw error;
  }
}

export interface Update {
  item: Item;
  call: Call;
  live: KubeObject;
  intent: Intent;
  body: KubeObject;
  prelude?: Prelude;
}

/**
 * Helm's client-side patch starts from the deployed revision, so it leaves what only a failed one set, which may be
 * what broke it. The whole object is written, since with that removed alone it may not be valid.
 */
async function removeLeftovers({ item, call, body }: Update, release: Release): Promise<void> {
  const [listed, lastSent] = await Promise.all([release.listed(item), release.lastSent(item)]);
  const preview = (before: JsonObject[]): Promise<JsonObject | undefined> =>
    patchClientSide({ ...call, options: { ...call.options, dryRun: true } }, before, body).then(
      (answer) => visible(answer, item.object),
      (error) => (hasStatus(error, 422) ? undefined : Promise.reject(error)),
    );
  const [byHelm, planned] = await Promise.all([preview(listed), preview(lastSent)]);
  if (!equalJson(byHelm, planned)) await patchClientSide(call, lastSent, body);
}

/** What Helm needs done first. For a server-side apply, that is exactly as for an object of any other step. */
export async function beforeHelm(update: Update, release: Release): Promise<void> {
  const { call, live, intent, body, prelude } = update;
  const method = await release.method();
  if (method === "client-side" && release.isUnfinished) await removeLeftovers(update, release);
  if (method !== "server-side") return;
  const claim = async (object: KubeObject): Promise<KubeObject> => {
    const { managedFields } = claimForHelm(object, intent);
    return managedFields
      ? call.cluster.patch(call.address, "merge", { metadata: { managedFields } }, call.options)
      : object;
  };
  const claimed = await claim(live);
  if (prelude) await claim(await sendPrelude(call, prelude, body, claimed));
}

/** Helm's client-side patch undoes no drift in a custom resource, and removes nothing from an object that it adopts. */
export async function afterHelm({ item, call, body }: Update, release: Release): Promise<void> {
  if ((await release.method()) !== "client-side") return;
  const isComplete =
    tierOf(body) !== CUSTOM_TIER &&
    groupKind(body) !== API_SERVICE &&
    (await release.manifest()).has(identityOf(item.id));
  if (!isComplete) await patchClientSide(call, await release.lastSent(item), body);
}
