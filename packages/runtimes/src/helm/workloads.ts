import type { KubeObject } from "@fairlead/kube";
import { type ApplyContext, equalJson, FairleadError, groupKind, type Problem } from "@fairlead/model";
import { servedAddress } from "../kubernetes/apply/patience.ts";
import { runsPods } from "../kubernetes/health/rules.ts";
import { Waiter } from "../kubernetes/health/wait.ts";
import { JOB } from "../kubernetes/kinds.ts";
import type { Outcome } from "../kubernetes/plan/outcome.ts";
import type { ReleasePlan } from "./plan-step.ts";
import { timeoutSeconds } from "./program.ts";

export interface WorkloadWatch {
  /** Aborts once a workload has failed for good. */
  failed: AbortSignal;
  /** Gives the diagnosis of each workload that failed or ran out of time. */
  stop(): Problem[];
}

/** A workload that is broken already must not stop Helm before Helm has sent its cure. */
function watchedOf({ outcomes, hookRuns, release }: ReleasePlan): Outcome[] {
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

/** Applies our health rules while Helm waits. Helm says only that time ran out, and `atomic` removes the evidence. */
export function watchWorkloads(
  plan: ReleasePlan,
  liveOf: (outcome: Outcome) => KubeObject | undefined,
  context: ApplyContext,
): WorkloadWatch {
  const { survey, config } = plan.release;
  const [ended, failed] = [new AbortController(), new AbortController()];
  const own = { ...context, signal: AbortSignal.any([context.signal, ended.signal]) };
  const waiter = new Waiter(survey.cluster, survey.owner, survey.input.masker, own);
  const deadline = performance.now() + timeoutSeconds(config.options.timeout, context) * 1000;
  const troubles: Problem[] = [];
  const watch = async (outcome: Outcome): Promise<void> => {
    const live = outcome.change && liveOf(outcome);
    const address = await servedAddress(survey.cluster, outcome.item.object, own);
    await waiter.untilHealthy(outcome.item, address, deadline, live && nextGeneration(live));
  };
  for (const outcome of watchedOf(plan)) {
    // Where health cannot be read, Helm's verdict stands.
    watch(outcome).catch((error) => {
      const [found] = error instanceof FairleadError && !own.signal.aborted ? error.problems : [];
      if (found?.code === "unhealthy" || found?.code === "timeout") troubles.push(found);
      if (found?.code === "unhealthy") failed.abort(error);
    });
  }
  return {
    failed: failed.signal,
    stop() {
      ended.abort();
      waiter.close();
      return troubles;
    },
  };
}
