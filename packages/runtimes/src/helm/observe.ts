import type { Address, KubeObject } from "@fairlead/kube";
import { equalJson, isObject, type Json } from "@fairlead/model";
import { isPlaceholder } from "../kubernetes/fields/ownership.ts";
import { type Item, refOf } from "../kubernetes/item.ts";
import { LiveObjects } from "../kubernetes/plan/live.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";

export type Found = Map<Item, { address: Address; live: KubeObject }>;

/** Those of the objects that exist now, whole. */
export async function readLive(items: Item[], survey: Survey, signal: AbortSignal): Promise<Found> {
  const objects = new LiveObjects(survey.cluster, survey.owner, survey.input.masker, signal);
  for (const { object } of items) objects.expect(refOf(object), true);
  const found: Found = new Map();
  await Promise.all(
    items.map(async (item) => {
      const address = await survey.addressOf(refOf(item.object));
      const live = address && (await objects.read(address, true));
      if (address && live) found.set(item, { address, live });
    }),
  );
  return found;
}

/** Whether every value that was sent stands in the live object. The server drops empty ones. */
export function holdsAll(live: Json | undefined, sent: Json | undefined): boolean {
  if (live === undefined || sent === null) return isPlaceholder(sent) || sent === false || sent === 0;
  if (Array.isArray(sent)) return Array.isArray(live) && sent.every((item, index) => holdsAll(live[index], item));
  if (!isObject(sent)) return equalJson(live, sent);
  return isObject(live) && Object.entries(sent).every(([name, value]) => holdsAll(live[name], value));
}
