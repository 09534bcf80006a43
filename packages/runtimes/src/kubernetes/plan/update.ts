import type { Address, ApiError, KubeObject } from "@fairlead/kube";
import {
  differences,
  equalJson,
  FairleadError,
  fail,
  formatPath,
  type JsonObject,
  type PlannedChange,
  problem,
  valueAt,
} from "@fairlead/model";
import { driftedFields } from "../fields/drift.ts";
import { fingerprintOf } from "../fields/fingerprint.ts";
import { isPlaceholder, type Settlement, settle } from "../fields/ownership.ts";
import { type Item, recordOf } from "../item.ts";
import { dataLostByScaling, hasKeepPolicy } from "../kinds.ts";
import { immutableFields, isMalformed } from "../refusal.ts";
import { visible } from "../visible.ts";
import { adoptedFrom } from "./adoption.ts";
import { dryRunCall } from "./create.ts";
import { intentFor, type PlannedIntent, saltOf } from "./intent.ts";
import { changeOf, type Outcome, projection, provenRecord } from "./outcome.ts";
import { dataTakenBy } from "./owned-claims.ts";
import { type Preview, previewReplacement, previewUpdate } from "./preview.ts";
import type { Survey } from "./survey.ts";
import { type Pending, whyUnchecked } from "./unchecked.ts";

/** One object that exists, on its way through planning. */
interface Update {
  item: Item;
  live: KubeObject;
  intent: PlannedIntent;
  settlement: Settlement;
  adoption: Pick<PlannedChange, "adoptedFrom">;
  /** The cluster's side changed since the last release. */
  moved: boolean;
  survey: Survey;
}

function written({ item, live, intent, survey }: Update, change: PlannedChange): Outcome {
  const { hash, autoscaled } = survey.recordOf(item) ?? {};
  const uid = change.action === "update" ? live.metadata.uid : undefined;
  return { item, live, intent, change, record: recordOf(item, { uid, hash, autoscaled }) };
}

function refuseContested({ item, live, settlement }: Update, result: JsonObject): void {
  const taken = settlement.contested.filter(({ path }) => !equalJson(valueAt(result, path), valueAt(live, path)));
  if (taken.length === 0) return;
  const remedy = "Change it through that controller, list it in ignoreFields, or set forceApply to take it.";
  throw new FairleadError(
    taken.map(({ path, manager }) =>
      problem("field-held", `${formatPath(path)} of ${item.id} is held by ${manager}. ${remedy}`, item.resource),
    ),
  );
}

async function checked(update: Update, { answer, prelude }: Preview): Promise<Outcome> {
  const { item, live, intent, settlement, adoption, moved, survey } = update;
  refuseContested(update, answer);
  const adopting = adoption.adoptedFrom !== undefined;
  const sides = { before: visible(live, item.object, adopting), after: visible(answer, item.object, adopting) };
  if (equalJson(sides.before, sides.after)) {
    const autoscaled = survey.supplies.autoscalerOf(item.object) !== undefined;
    const leftFields = settlement.left.length > 0;
    const proof = { salt: saltOf(item, survey), autoscaled, live, answer, leftFields, volatile: intent.volatile };
    return { item, live, record: provenRecord(item, proof) };
  }
  const previous = moved ? await survey.previous(item) : undefined;
  const drifted = previous && driftedFields(live, sides, { desired: item.object, previous });
  const onlyDrift = previous === item.object && !adopting;
  const change = changeOf(item, "update", {
    ...sides,
    ...adoption,
    driftedFields: drifted,
    takesData: dataLostByScaling(live, answer),
    ...(onlyDrift && { drift: true }),
  });
  return { ...written(update, change), prelude };
}

/** With no answer from the server, renderings are compared: the last against the new one. */
async function renderedSides({ item, live, survey }: Update): Promise<{ before: JsonObject; after: JsonObject }> {
  const previous = await survey.previous(item);
  const after = visible(item.object, item.object);
  const sameAsLast = previous === undefined || previous === item.object;
  const before = sameAsLast ? projection(visible(live, item.object), after) : visible(previous as KubeObject, previous);
  return { before: before as JsonObject, after };
}

async function unchecked(update: Update, reason: string): Promise<Outcome> {
  const { item, live, settlement, adoption, moved, survey } = update;
  refuseContested(update, settlement.body);
  const record = survey.recordOf(item);
  if (record?.hash === item.hash && record.stamp && !moved) return { item, live, record: recordOf(item, record) };
  const details = { ...adoption, unchecked: reason, takesData: dataLostByScaling(live, settlement.body) };
  return written(update, changeOf(item, "update", { ...(await renderedSides(update)), ...details }));
}

async function replacement(update: Update, address: Address, refusal: ApiError): Promise<Outcome> {
  const { item, live, intent, adoption, survey } = update;
  const answer = await previewReplacement(dryRunCall(item, address, survey), intent.desired);
  const sides = answer
    ? { before: visible(live, item.object), after: visible(answer, item.object) }
    : await renderedSides(update);
  const blamed = immutableFields(refusal);
  const changed = differences(sides.before, sides.after).map(({ path }) => formatPath(path));
  const fields = blamed.flatMap((field) => {
    const within = changed.filter((path) => path.startsWith(field));
    // "spec" names no field, yet not all that changed below it is immutable.
    return within.length > 0 && within.length <= 3 && !within.includes(field)
      ? `${field} (${within.join(", ")})`
      : field;
  });
  const reason = blamed.length > 0 ? `immutable: ${fields.join(", ")}` : "the server refuses to update it";
  if (hasKeepPolicy(live)) {
    fail(
      "kept",
      `${item.id} must be replaced (${reason}), but its resource-policy is keep. Remove that first.`,
      item.resource,
    );
  }
  const details = { ...sides, ...adoption, reason, takesData: await dataTakenBy(live, survey) };
  return written(
    update,
    changeOf(item, "replace", answer ? details : { ...details, unchecked: "it cannot be created beside itself" }),
  );
}

/** `drift` also reports authored fields that a controller has taken since they were last all ours. */
function settleFor(item: Item, live: KubeObject, intent: PlannedIntent, survey: Survey): Settlement {
  const settlement = settle(live, intent);
  if (survey.input.purpose !== "drift" || !survey.recordOf(item)?.fingerprint) return settlement;
  const take = settlement.left.map(({ path }) => path).filter((path) => !isPlaceholder(valueAt(item.object, path)));
  return settle(live, { ...intent, take });
}

/** `notServed` says why the server cannot be asked, where that is already known. */
export async function planUpdate(
  item: Item,
  found: { live: KubeObject; address: Address; notServed?: string },
  pending: Pending,
  survey: Survey,
): Promise<Outcome> {
  const { live, address, notServed } = found;
  const from = await adoptedFrom(item, live, survey);
  const intent = await intentFor(item, live, pending.stepChanged, survey);
  const settlement = settleFor(item, live, intent, survey);
  const record = survey.recordOf(item);
  const moved = record?.hash !== undefined && record.fingerprint !== fingerprintOf(live, saltOf(item, survey));
  const update: Update = { item, live, intent, settlement, adoption: from ? { adoptedFrom: from } : {}, moved, survey };
  for (const { path, manager } of settlement.lingering) {
    survey.warn(
      "field-stays",
      `${formatPath(path)} left ${item.id} in git, but stays: ${manager} holds it.`,
      item.resource,
    );
  }
  if (notServed) return unchecked(update, notServed);

  const { replaceOnError, forceReplaceOnError } = item.step.options;
  let preview: Preview;
  try {
    const call = dryRunCall(item, address, survey);
    preview = await (survey.previewUpdate?.({ item, call, live, intent }) ??
      previewUpdate(call, settlement, live, replaceOnError === true));
  } catch (error) {
    const replaceable =
      isMalformed(error) && (immutableFields(error).length > 0 || (forceReplaceOnError && !pending.definition));
    return replaceable
      ? replacement(update, address, error)
      : unchecked(update, whyUnchecked(error, item, pending, survey));
  }
  return checked(update, preview);
}
