import {
  type ApplyContext,
  type Ledger,
  type Lock,
  type PlannedChange,
  type Problem,
  problemsOf,
  type Trace,
  withGrace,
} from "@fairlead/model";
import type { Binding, Settings } from "./job.ts";
import { Journal } from "./journal.ts";
import { emitterFor } from "./locking.ts";
import type { Plan } from "./plan.ts";
import { runSteps } from "./steps.ts";
import { ReleaseTrace } from "./traces.ts";

/** GitHub gives a cancelled job 7.5 s, and the lock must still be freed after this. */
const RECORD_WITHIN_MS = 3000;
/** Failures that say nothing about the release itself. */
const OUT_OF_SIGHT = ["cluster-unreachable", "hook-unseen", "canary-paused"];

export interface ReleaseOutcome {
  revision: number;
  /** As the release left it. */
  ledger: Ledger;
  done: Set<PlannedChange>;
  traces?: Trace[];
  errors: Problem[];
  warnings: Problem[];
  /** The run was cancelled, or lost its lock or its cluster, so it is for the next run to go on. */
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
  const recorded = (storing: Promise<void>): Promise<void> =>
    withGrace(settings.signal, RECORD_WITHIN_MS, () => storing);
  // Its watches start while the intent is stored, and it is stored beside the outcome, so neither costs a round trip.
  const trace = options.trace?.enabled === false ? undefined : new ReleaseTrace(plan, settings.wait);
  await Promise.all([recorded(journal.begin()), trace?.started()]).catch(async (error) => {
    await trace?.discard();
    throw error;
  });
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
    blobs: lock,
    signal,
    deadline: settings.wait ? performance.now() + settings.timeoutMs : undefined,
    restartClock() {
      const deadline = performance.now() + settings.timeoutMs;
      if (settings.wait) context.deadline = deadline;
      return deadline;
    },
    done(change) {
      done.add(change);
      emit({ type: "changed", id: change.id, action: change.action });
    },
    record: (record) => journal.record(record),
    forget: (id, context) => journal.forget({ id, context }),
    hooksDone: (step, token) => recorded(journal.hooksDone(step, token)),
    restate: (step, record) => journal.restate(step, record),
    failed(problem) {
      errors.push(problem);
      if (options.abortOnError) stop.abort();
    },
    warn: (problem) => warnings.push(problem),
    emit,
  };

  let finished = await runSteps(plan, context, { finished: (step) => recorded(journal.stepFinished(step)), threw });
  if (finished) {
    const deletions = plan.changes.filter(({ action }) => action === "delete");
    const prune = async (): Promise<void> => {
      if (deletions.length > 0) await lock.confirm();
      await plan.runtime.prune(deletions, context);
    };
    finished = await prune().then(
      () => true,
      (error) => {
        threw(error);
        return false;
      },
    );
  }
  const aborted = !finished && interruption.aborted;
  if (aborted) errors.push(...problemsOf(interruption.reason));
  let interrupted = aborted || errors.some(({ code }) => OUT_OF_SIGHT.includes(code));
  const outcome = finished && errors.length === 0 ? "succeeded" : "failed";
  const storing = trace?.store({ revision, done, errors }, { target: binding.target, lock, masker: settings.masker });
  // It rejects only once a cancelled run's grace is over.
  const stored = storing && recorded(storing).catch(() => {});
  await recorded(journal.end(interrupted ? "interrupted" : outcome)).catch((error) => {
    errors.push(...problemsOf(error));
    interrupted = true;
  });
  await stored;
  warnings.push(...(trace?.warnings ?? []));
  // The release stands either way, and a later one sweeps again.
  if (!interrupted) await recorded(journal.sweep()).catch((error) => warnings.push(...problemsOf(error)));
  emit({ type: "phase", phase: errors.length > 0 ? "failed" : "succeeded", revision });
  return { revision, ledger: journal.ledger, done, traces: trace?.traces, errors, warnings, interrupted };
}
