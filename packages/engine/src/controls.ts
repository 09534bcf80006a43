import { problem } from "@fairlead/model";
import type { Job, Settings } from "./job.ts";
import { withLock } from "./locking.ts";
import type { Finding } from "./present.ts";
import { tellCanaries } from "./steer.ts";

/** Lifts a rollback's hold, or else a canary's pause or bad mark. It applies nothing: the next merge or `apply` does. */
export async function resume(job: Job, settings: Settings): Promise<Finding> {
  const seen = await job.history;
  if (!seen.ledger.hold) {
    const lifted = await tellCanaries("resume", job, seen, settings);
    return lifted.length > 0
      ? { revision: seen.latest?.revision }
      : { status: "skipped", reason: "It is not on hold." };
  }
  return withLock(job, seen, settings, async ({ lock, history }) => {
    await lock.writeLedger({ ...history.ledger, hold: undefined });
    return { revision: history.latest?.revision };
  });
}

export async function unlock(job: Job): Promise<Finding> {
  const holder = await job.backendOf(job.target).breakLock();
  if (holder === undefined) return { status: "skipped", reason: "It is not locked." };
  return {
    warnings: [problem("lock-broken", `The lock of ${holder} was broken. If that run is alive, it stops writing.`)],
  };
}
