import { type ApplyContext, FairleadError, type HelmRecord, parseId, problem, type Step } from "@fairlead/model";
import type { HookEvent, HookPhase } from "../kubernetes/hook.ts";
import { hashOf, type Item } from "../kubernetes/item.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { cleanUpAfter } from "./hooks.ts";
import { readLive } from "./observe.ts";
import type { Storage } from "./storage.ts";
import { watchPods } from "./workloads.ts";

/** The hooks that Helm runs for this event, as it understood them. */
export async function storedHooks(
  storage: Storage,
  { hooks }: HelmRecord,
  event: HookEvent,
  stepName: string,
): Promise<Item[]> {
  const step: Step = { name: stepName, dependsOn: [], options: {} };
  const items = (hooks ?? []).map(async ({ manifest, events = [], weight = 0, delete_policies: deleteWhen = [] }) => {
    const phases = events.filter((phase) => phase.endsWith(`-${event}`)) as HookPhase[];
    const entries = phases.length > 0 ? [...(await storage.manifestOf(manifest)).values()] : [];
    return entries.map(({ id, object: written }): Item => {
      const object = { ...written, metadata: { ...written.metadata, namespace: parseId(id).namespace } };
      const resource = { id, type: "Helm", step: stepName, attributes: object } as const;
      return { id, resource, object, step, hash: hashOf(resource), hook: { phases, weight, deleteWhen } };
    });
  });
  return (await Promise.all(items)).flat();
}

export interface Undoing {
  /** Delete or rollback hooks. */
  hooks: Item[];
  storage: Storage;
  survey: Survey;
  timeout?: number;
}

/** Stops a Helm that uninstalls or rolls back once one of its hooks cannot start, and leaves what its timeout would. */
export async function withUndoHooks(
  { hooks, storage, survey, timeout }: Undoing,
  context: ApplyContext,
  run: (context: ApplyContext) => Promise<void>,
): Promise<void> {
  if (hooks.length === 0) return run(context);
  const earlierHooks = await readLive(hooks, survey, context.signal);
  const watch = watchPods({ survey, timeout, hooks, earlierHooks, workloads: [] }, context);
  try {
    await run({ ...context, signal: AbortSignal.any([context.signal, watch.failed]) });
  } catch (error) {
    const troubles = watch.stop();
    const { failedHook } = watch;
    if (!failedHook || context.signal.aborted) throw error;
    await cleanUpAfter(failedHook, earlierHooks, hooks, survey, context);
    const history = await storage.history(context.signal);
    // Helm forgets a release even if a hook fails after its deletion.
    const isDeleted = failedHook.hook?.phases.every((phase) => phase === "post-delete");
    if (storage.isOurs(history)) await (isDeleted ? storage.erase(history, context) : storage.settle(history, context));
    const phases = failedHook.hook?.phases.filter((phase) => /-(?:delete|rollback)$/.test(phase)).join(" or ");
    const message = `Helm was stopped at a ${phases} hook of the release ${storage.location.name}.`;
    throw new FairleadError([...troubles, problem("helm-failed", message, { id: storage.id })]);
  } finally {
    watch.stop();
  }
}
