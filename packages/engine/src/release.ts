import {
  type ApplyContext,
  type Ledger,
  type Lock,
  type PlannedChange,
  type Problem,
  problemsOf,
} from "@fairlead/model";
import type { Binding, Settings } from "./job.ts";
import { Journal } from "./journal.ts";
import { emitterFor } from "./locking.ts";
import type { Plan } from "./plan.ts";
import { runSteps } from "./steps.ts";

export interface ReleaseOutcome {
  revision: number;
  /** As the release left it. */
  ledger: Ledger;
  done: Set<PlannedChange>;
  errors: Problem[];
  warnings: Problem[];
  /** The run was cancelled or lost its lock, so nothing more may be written. */
  interrupted: boolean;
}

/** Records the intent, carries the plan out, prunes once all is healthy, and records the outcome. */
export async function runRelease(
  binding: Binding,
  plan: Plan,
  lock: Lock,
  settings: Settings,
): Promise<ReleaseOutcome> {
  const { options } = binding.target;
  const emit = emitterFor(binding, settings);
  const journal = new Journal(plan, lock, options.maxHistory);
  const { revision } = journal.release;
  const interruption = AbortSignal.any([settings.signal, lock.signal]);
  interruption.throwIfAborted();
  await journal.begin();
  emit({ type: "phase", phase: journal.release.phase, revision });

  const done = new Set(plan.changes.filter(({ action }) => action === "orphan"));
  const errors: Problem[] = [];
  const warnings: Problem[] = [];
  const stop = new AbortController();
  const signal = AbortSignal.any([interruption, stop.signal]);
  const threw = (error: unknown): void => {
    if (error !== signal.reason) errors.push(...problemsOf(error));
    stop.abort();
  };
  const context: ApplyContext = {
    fence: lock,
    signal,
    deadline: settings.wait ? performance.now() + settings.timeoutMs : undefined,
    done(change) {
      done.add(change);
      emit({ type: "changed", id: change.id, action: change.action });
    },
    record: (record) => journal.record(record),
    forget: (id, context) => journal.forget({ id, context }),
    hooksDone: (step, token) => journal.hooksDone(step, token),
    failed(problem) {
      errors.push(problem);
      if (options.abortOnError) stop.abort();
    },
    warn: (problem) => warnings.push(problem),
    emit,
  };

  let finished = await runSteps(plan, context, { finished: (step) => journal.stepFinished(step), threw });
  if (finished) {
    const deletions = plan.changes.filter(({ action }) => action === "delete");
    finished = await plan.runtime.prune(deletions, context).then(
      () => true,
      (error) => {
        threw(error);
        return false;
      },
    );
  }
  const interrupted = !finished && interruption.aborted;
  if (interrupted) errors.push(...problemsOf(interruption.reason));
  const outcome = finished && errors.length === 0 ? "succeeded" : "failed";
  await journal.end(interrupted ? "interrupted" : outcome).catch((error) => errors.push(...problemsOf(error)));
  emit({ type: "phase", phase: errors.length > 0 ? "failed" : "succeeded", revision });
  return { revision, ledger: journal.ledger, done, errors, warnings, interrupted };
}
