import type { KubeObject } from "@fairlead/kube";
import { type ApplyContext, equalJson, FairleadError, groupKind, type Problem } from "@fairlead/model";
import { poll, servedAddress } from "../kubernetes/apply/patience.ts";
import { runsPods } from "../kubernetes/health/rules.ts";
import { Waiter } from "../kubernetes/health/wait.ts";
import { runsToEnd } from "../kubernetes/hook.ts";
import type { Item } from "../kubernetes/item.ts";
import { JOB } from "../kubernetes/kinds.ts";
import type { Outcome } from "../kubernetes/plan/outcome.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import type { Found } from "./observe.ts";
import type { ReleasePlan } from "./plan-step.ts";
import { timeoutSeconds } from "./program.ts";

export interface WorkloadWatch {
  /** Aborts once a workload or a hook has failed for good. */
  failed: AbortSignal;
  failedHook?: Item;
  /** Gives the diagnosis of each workload that failed or ran out of time. */
  stop(): Problem[];
}

/** A workload that is broken already must not stop Helm before Helm has sent its cure. */
export function watchedOf({ outcomes, hookRuns, release }: ReleasePlan): Outcome[] {
  const isRetry = hookRuns.every(({ hooks }) => hooks.length === 0) && !outcomes.some(({ change }) => change);
  return outcomes.filter(({ item: { object }, change }) => {
    if (!runsPods(object) || (groupKind(object) === JOB && !release.config.options.waitForJobs)) return false;
    if (!change) return isRetry;
    // A bare Pod's status does not say which of its specs it describes.
    return change.action !== "update" || (object.kind !== "Pod" && !equalJson(change.before?.spec, change.after?.spec));
  });
}

/** As it will be just after Helm has written it. */
function nextGeneration(live: KubeObject): KubeObject {
  const { generation = 0 } = live.metadata;
  const status = { observedGeneration: generation };
  return { ...live, status, metadata: { ...live.metadata, generation: generation + 1 } };
}

export interface Watched {
  survey: Survey;
  /** The release's own, in seconds. */
  timeout?: number;
  /** Those that Helm waits for. `live` is one that it is to update. */
  workloads: { item: Item; live?: KubeObject }[];
  hooks: Item[];
  /** The hooks as they stood before Helm ran. One that is broken must not stop Helm before Helm has replaced it. */
  earlierHooks: Found;
}

/** Applies our health rules while Helm waits. Helm says only that time ran out, and `atomic` removes the evidence. */
export function watchPods(
  { survey, timeout, workloads, hooks, earlierHooks }: Watched,
  context: ApplyContext,
): WorkloadWatch {
  const { cluster, owner, input } = survey;
  const [ended, failed] = [new AbortController(), new AbortController()];
  const own = { ...context, signal: AbortSignal.any([context.signal, ended.signal]) };
  const waiter = new Waiter(cluster, owner, input.masker, own);
  // A hook lacks the owner label, so a waiter sees only its Pods, and would report the hook itself as missing.
  const hookWaiter = new Waiter(cluster, owner, input.masker, { ...own, emit() {} });
  const deadline = (): number => performance.now() + timeoutSeconds(timeout, context) * 1000;
  const troubles: Problem[] = [];

  const watchWorkload = async (item: Item, live?: KubeObject): Promise<void> => {
    const until = deadline();
    const address = await servedAddress(cluster, item.object, own);
    await waiter.untilHealthy(item, address, until, live && nextGeneration(live));
  };
  const watchHook = async (item: Item): Promise<void> => {
    const address = await servedAddress(cluster, item.object, own);
    const started = async (): Promise<KubeObject | undefined> => {
      const live = await cluster.get(address, { signal: own.signal });
      return live?.metadata.uid === earlierHooks.get(item)?.live.metadata.uid ? undefined : live;
    };
    const live = await poll(started, Number.POSITIVE_INFINITY, own.signal);
    await hookWaiter.untilHealthy(item, address, deadline(), live);
  };
  // Where health cannot be read, Helm's verdict stands.
  const report = (item: Item) => (error: unknown) => {
    const [found] = error instanceof FairleadError && !own.signal.aborted ? error.problems : [];
    if (found?.code === "unhealthy" || (found?.code === "timeout" && !item.hook)) troubles.push(found);
    if (found?.code !== "unhealthy") return;
    if (item.hook) watch.failedHook ??= item;
    failed.abort(error);
  };
  const watch: WorkloadWatch = {
    failed: failed.signal,
    stop() {
      ended.abort();
      waiter.close();
      hookWaiter.close();
      return troubles;
    },
  };
  for (const { item, live } of workloads) watchWorkload(item, live).catch(report(item));
  for (const item of hooks) if (runsToEnd(item.object)) watchHook(item).catch(report(item));
  return watch;
}
