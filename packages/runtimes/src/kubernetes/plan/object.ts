import { type Address, ApiError, type KubeObject } from "@fairlead/kube";
import { formatPath, type ResourceRecord } from "@fairlead/model";
import { addedByHand } from "../fields/drift.ts";
import { fingerprintOf, stampOf } from "../fields/fingerprint.ts";
import { type Item, ownedBy, recordOf, refOf } from "../item.ts";
import { removesItself } from "../kinds.ts";
import { creation, previewApply, probe } from "./create.ts";
import { isUnfinished } from "./generated.ts";
import { ignoredPaths, saltOf } from "./intent.ts";
import type { Outcome } from "./outcome.ts";
import type { Survey } from "./survey.ts";
import { checkAgainstDefinition, type Pending, whyNotServed, whyUnchecked } from "./unchecked.ts";
import { planUpdate } from "./update.ts";

/** Whether the record alone may show that nothing would change. */
export function maySkip(item: Item, survey: Survey, stepChanged: boolean): boolean {
  const record = survey.recordOf(item);
  const regenerates = item.resource.unstable !== undefined && (stepChanged || isUnfinished(item, survey));
  return !survey.input.full && !regenerates && record?.hash === item.hash && record.stamp !== undefined;
}

function unchanged(item: Item, live: KubeObject, { orphan: _orphan, ...record }: ResourceRecord): Outcome {
  return { item, live, record: { ...record, ...recordOf(item) } };
}

/** A Job that removed itself after it succeeded must not be run again. */
function hasRunAndGone(item: Item, survey: Survey): boolean {
  return removesItself(item.object) && !isUnfinished(item, survey) && survey.recordOf(item)?.hash === item.hash;
}

function reportAdditions(item: Item, live: KubeObject, survey: Survey): void {
  for (const { path, manager } of addedByHand(live, ownedBy(survey.owner, item.object))) {
    survey.warn(
      "added-by-hand",
      `${manager} added ${formatPath(path)} to ${item.id}. Applies leave it there.`,
      item.resource,
    );
  }
}

/** The live object in whole, or the outcome where the record shows that nothing would change. */
async function readUnlessUnchanged(
  item: Item,
  address: Address,
  skippable: boolean,
  survey: Survey,
): Promise<{ live?: KubeObject; outcome?: Outcome }> {
  const record = survey.recordOf(item);
  const seen = await survey.live.read(address, !skippable);
  if (seen && survey.input.purpose === "drift") reportAdditions(item, seen, survey);
  if (!seen || !record || !skippable || seen.metadata.deletionTimestamp) return { live: seen };
  const salt = saltOf(item, survey);
  if (stampOf(seen, salt) === record.stamp) return { outcome: unchanged(item, seen, record) };
  const live = await survey.live.complete(address, seen);
  if (!live || live.metadata.uid !== record.uid || fingerprintOf(live, salt) !== record.fingerprint) return { live };
  return { outcome: unchanged(item, live, record) };
}

async function planCreation(item: Item, address: Address, pending: Pending, survey: Survey): Promise<Outcome> {
  try {
    return creation(item, await previewApply(item, address, survey), survey);
  } catch (error) {
    return creation(item, item.object, survey, whyUnchecked(error, item, pending, survey));
  }
}

/** A resource with no record is nearly always new, and the dry-run's answer tells: it has no resourceVersion. */
async function planIfNew(item: Item, address: Address, survey: Survey): Promise<Outcome | undefined> {
  const answer = await previewApply(item, address, survey).catch((error) => {
    if (!(error instanceof ApiError)) throw error;
  });
  return answer && !answer.metadata.resourceVersion ? creation(item, answer, survey) : undefined;
}

/** Plans one resource of the spec that is not a hook. `pending` is awaited only once the reads are under way. */
export async function planObject(
  item: Item,
  stepChanged: boolean,
  lookAhead: Promise<Pending>,
  survey: Survey,
): Promise<Outcome> {
  ignoredPaths(item);
  const address = await survey.addressOf(refOf(item.object));
  const served = address?.type.apiVersion === item.object.apiVersion;
  const recorded = survey.recordOf(item) !== undefined;
  const skippable = served && maySkip(item, survey, stepChanged);
  const [pending, early] = await Promise.all([
    lookAhead,
    address && recorded ? readUnlessUnchanged(item, address, skippable, survey) : undefined,
  ]);
  if (early?.outcome && !pending.namespace) return early.outcome;
  if (early && !early.live && hasRunAndGone(item, survey)) return { item, record: survey.recordOf(item) };

  if (pending.definition) checkAgainstDefinition(item, survey);
  const notServed = served ? undefined : whyNotServed(item, pending, survey);
  if (pending.namespace) {
    if (address && served && !pending.definition) await probe(item, address, true, survey);
    return creation(item, item.object, survey, "its namespace is created by this plan");
  }
  if (!address) return creation(item, item.object, survey, notServed);

  const fresh = served && !recorded ? await planIfNew(item, address, survey) : undefined;
  if (fresh) return fresh;
  const live = early ? early.live : await survey.live.read(address, true);
  if (live?.metadata.deletionTimestamp) {
    await probe(item, address, false, survey);
    return { ...creation(item, item.object, survey, "an object of its name is still being deleted"), live };
  }
  if (live) return planUpdate(item, { live, address, notServed }, pending, survey);
  return notServed ? creation(item, item.object, survey, notServed) : planCreation(item, address, pending, survey);
}
