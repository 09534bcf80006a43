import {
  type CanaryCommand,
  FairleadError,
  type Fence,
  type Neighbours,
  problem,
  type Steered,
  type Steering,
} from "@fairlead/model";
import { deploy } from "./deploy.ts";
import type { History } from "./history.ts";
import type { Job, Settings } from "./job.ts";
import { emitterFor, withLock } from "./locking.ts";
import type { Finding } from "./present.ts";

/** Needs no lock, so that it reaches a run which holds it. */
export async function tellCanaries(
  command: Steering["command"],
  job: Job,
  history: History,
  settings: Settings,
  fence?: Fence,
): Promise<Steered[]> {
  if (!history.latest) return [];
  const { masker, signal, timeoutMs } = settings;
  const spec = await history.specOf(history.latest.revision);
  const emit = emitterFor(job, settings);
  return (await job.runtime.steer?.(spec, { command, fence, timeoutMs, masker, signal, emit })) ?? [];
}

export function canariesOf(steered: Steered[]): Finding {
  return steered.length > 0 ? { canaries: steered.flatMap(({ status }) => status ?? []) } : {};
}

/** Finishes the stored release. What it would delete is left to an apply, whose plan someone has seen. */
async function finish(job: Job, neighbours: Neighbours, settings: Settings): Promise<Finding> {
  const own = { ...settings, review: undefined, stepOptions: { ...settings.stepOptions, prune: false } };
  const finding = await deploy({ job, operation: "apply", finishes: true, neighbours, settings: own });
  return finding.ahead ? { revision: finding.revision } : finding;
}

/**
 * Leaves the request for a run that is alive. A promotion or an abort then waits for the lock, and does whatever is
 * left to do, which is all of it if that run is dead.
 */
export async function steer(
  command: CanaryCommand,
  job: Job,
  neighbours: Neighbours,
  settings: Settings,
): Promise<Finding> {
  const seen = await job.history;
  const told = await tellCanaries(command, job, seen, settings);
  if (told.length === 0) return { status: "skipped", reason: "No canary is under way." };
  if (command === "pause") return canariesOf(told);
  try {
    if (command === "promote") return await finish(job, neighbours, settings);
    return await withLock(job, seen, settings, async ({ lock, history }) =>
      // A later release is not the one that was meant.
      history.latest?.commit === seen.latest?.commit && history.ledger.specDigest === seen.ledger.specDigest
        ? canariesOf(await tellCanaries(command, job, history, settings, lock))
        : {},
    );
  } catch (error) {
    if (!(error instanceof FairleadError) || error.problems[0]?.code !== "lock-held") throw error;
    const message = `The run that holds the lock was asked to ${command}, and is still at work.`;
    return { ...canariesOf(told), warnings: [problem("still-running", message)] };
  }
}
