import { type Address, type KubeObject, pause } from "@fairlead/kube";
import { type ApplyContext, equalJson, isObject, type Json, type Problem, problem } from "@fairlead/model";
import { isPlaceholder } from "../kubernetes/fields/ownership.ts";
import { reportHealth } from "../kubernetes/health/report.ts";
import { runsPods } from "../kubernetes/health/rules.ts";
import { type Item, refOf } from "../kubernetes/item.ts";
import { LiveObjects } from "../kubernetes/plan/live.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";

const HEALTH_CHECK_MS = 1_500;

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

/**
 * Reports the workloads' health while Helm waits. Helm says only that time ran out, and `atomic` removes the evidence,
 * so the last diagnosis of each is kept. The returned function stops it, and gives those.
 */
export function watchWorkloads(items: Item[], survey: Survey, context: ApplyContext): () => Problem[] {
  const ended = new AbortController();
  const signal = AbortSignal.any([context.signal, ended.signal]);
  const resources = items.filter(({ object }) => runsPods(object)).map(({ resource }) => resource);
  const [last, troubles] = [new Map<string, string | undefined>(), new Map<string, Problem>()];
  const watch = async (): Promise<void> => {
    while (resources.length > 0) {
      await pause(HEALTH_CHECK_MS, signal);
      for (const health of await reportHealth(
        survey.cluster,
        { ...survey.input.spec, resources },
        survey.input.masker,
        signal,
      )) {
        const { id, message } = health;
        const [headline, ...details] = message?.split("\n") ?? [];
        if (last.get(id) !== headline) context.emit({ type: "health", health: { ...health, message: headline } });
        last.set(id, headline);
        if (details.length > 0) troubles.set(id, problem("unhealthy", `${id} was not ready: ${message}`, { id }));
      }
    }
  };
  // It only explains: Helm's verdict stands whether or not this can be read.
  watch().catch(() => {});
  return () => {
    ended.abort();
    return [...troubles.values()];
  };
}
