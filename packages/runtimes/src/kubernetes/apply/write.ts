import { type Address, ApiError, hasStatus, type KubeObject, pause } from "@fairlead/kube";
import { type ApplyContext, fail, type ResourceRecord } from "@fairlead/model";
import { settle } from "../fields/ownership.ts";
import { ownedBy } from "../item.ts";
import { type PlannedIntent, saltOf } from "../plan/intent.ts";
import { type Outcome, provenRecord } from "../plan/outcome.ts";
import { type Call, sendPrelude } from "../plan/preview.ts";
import type { Survey } from "../plan/survey.ts";
import { isForbiddenByRbac } from "../refusal.ts";
import { deleteExactly, untilGone } from "./patience.ts";

export const CONFLICT_TRIES = 8;
const SETTLING_PAUSES_MS = [50, 100, 200, 400, 800, 1600, 1600];

export interface Written {
  answer: KubeObject;
  record?: ResourceRecord;
}

/** The server takes a moment to see a new CRD, role or service account that the object needs. */
export async function whileSettling<T>(write: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (const pauseMs of SETTLING_PAUSES_MS) {
    try {
      return await write();
    } catch (error) {
      const early =
        error instanceof ApiError &&
        /not found|could not find|not declared|was found|calling webhook/.test(error.serverMessage);
      if (!early || isForbiddenByRbac(error)) throw error;
      await pause(pauseMs, signal);
    }
  }
  return write();
}

async function reread({ cluster, address, options }: Call, { item, live }: Outcome): Promise<KubeObject> {
  const now = await cluster.get(address, options);
  if (now && live && now.metadata.uid === live.metadata.uid) return now;
  return fail(
    "changed-meanwhile",
    `${item.id} was deleted or replaced after it was planned. Run again.`,
    item.resource,
  );
}

/** Each write that rests on live values carries their resourceVersion, and starts over if they have moved. */
async function updateOnce(call: Call, outcome: Outcome, intent: PlannedIntent, start: KubeObject): Promise<KubeObject> {
  const { cluster, address, options } = call;
  const claim = async (object: KubeObject): Promise<KubeObject> => {
    const { managedFields } = settle(object, intent).claim;
    const { resourceVersion } = object.metadata;
    return managedFields
      ? cluster.patch(address, "merge", { metadata: { managedFields, resourceVersion } }, options)
      : object;
  };
  let live = await claim(start);
  if (outcome.prelude) live = await claim(await sendPrelude(call, outcome.prelude, settle(live, intent).body, live));
  const { body, left } = settle(live, intent);
  const usesLive = left.length + intent.leave.length + intent.pin.length > 0;
  const metadata = { ...body.metadata, ...(usesLive && { resourceVersion: live.metadata.resourceVersion }) };
  return cluster.apply(address, { ...body, metadata }, { ...options, force: true });
}

async function update(call: Call, outcome: Outcome, intent: PlannedIntent): Promise<KubeObject> {
  let live = outcome.live as KubeObject;
  for (let tries = 1; ; tries++) {
    try {
      return await updateOnce(call, outcome, intent, live);
    } catch (error) {
      if (!hasStatus(error, 409) || tries === CONFLICT_TRIES) throw error;
      live = await reread(call, outcome);
    }
  }
}

/** Unforced, so that an object which someone made since the plan is not overwritten unseen. */
async function create(
  { cluster, address, options }: Call,
  { item, record }: Outcome,
  survey: Survey,
): Promise<KubeObject> {
  return cluster.apply(address, record ? ownedBy(survey.owner, item.object) : item.object, options);
}

/** Carries out one planned create, update or replacement. */
export async function write(
  outcome: Outcome,
  address: Address,
  survey: Survey,
  context: ApplyContext,
): Promise<Written> {
  const { item, live, change, intent } = outcome;
  const { cluster } = survey;
  const { fence, signal } = context;
  const call: Call = { cluster, address, options: { fence, signal } };
  const updating = change?.action === "update" && intent && live;
  if (live && !updating) {
    if (change?.action === "replace") await deleteExactly(cluster, address, live, context);
    await untilGone(cluster, address, live, context);
  }
  const send = (): Promise<KubeObject> => (updating ? update(call, outcome, intent) : create(call, outcome, survey));
  const answer = await (change?.unchecked ? whileSettling(send, signal) : send());
  context.saw?.(answer, true);
  if (!outcome.record) return { answer };
  const record = provenRecord(item, {
    salt: saltOf(item, survey),
    autoscaled: survey.supplies.autoscalerOf(item.object) !== undefined,
    live: answer,
    answer,
    leftFields: updating ? settle(live, intent).left.length > 0 : false,
    volatile: intent?.volatile,
  });
  return { answer, record };
}
