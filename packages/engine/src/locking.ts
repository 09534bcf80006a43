import { type Backend, fail, type Ledger, type Lock, type TargetEvent } from "@fairlead/model";
import { History, moveHistory } from "./history.ts";
import type { Binding, Settings } from "./job.ts";

export function emitterFor({ target }: Binding, settings: Settings): (event: TargetEvent) => void {
  return (event) => {
    const health = event.type === "health" ? event.health : undefined;
    const masked = health?.message ? { health: { ...health, message: settings.masker.text(health.message) } } : {};
    settings.emit({ ...event, ...masked, project: target.project, target: target.target });
  };
}

export interface Locked {
  lock: Lock;
  /** As it stands under the lock. */
  history: History;
  /** Another run held the lock first. */
  waited: boolean;
}

/** Finishes what a killed move left under the old name, unless another target has that name now. */
async function eraseCopy(old: Lock, { releases }: Ledger): Promise<void> {
  const last = old.ledger?.releases.at(-1);
  if (!last || releases.some(({ createTime }) => createTime === last.createTime)) await old.erase();
}

/** Runs `use` under the target's lock, with the releases of a previous name moved to its present one. */
export async function withLock<T>(
  binding: Binding,
  seen: History,
  settings: Settings,
  use: (locked: Locked) => Promise<T>,
): Promise<T> {
  const emit = emitterFor(binding, settings);
  let waited = false;
  const holding = async <Result>(backend: Backend, work: (lock: Lock) => Promise<Result>): Promise<Result> => {
    const onWait = (holder: string): void => {
      waited = true;
      emit({ type: "lock-wait", holder });
    };
    const lock = await backend.lock({
      ttlMs: settings.lockTtlMs,
      waitMs: settings.timeoutMs,
      signal: settings.signal,
      onWait,
    });
    try {
      return await work(lock);
    } finally {
      await lock.release();
    }
  };
  const backend = binding.backendOf(binding.target);
  return holding(backend, async (lock) => {
    const { formerName } = seen;
    const former = !lock.ledger && formerName ? binding.backendOf(formerName) : undefined;
    let ledger = former ? await holding(former, (old) => moveHistory(former, old, lock, formerName)) : lock.ledger;
    const [moved] = seen.latest && !ledger ? await binding.elsewhere(binding.target) : [];
    if (moved)
      fail(
        "backend-changed",
        `This target's releases have just moved to ${moved.place}. Run again from the newest commit.`,
      );
    if (ledger?.formerName) {
      const { formerName: unerased, ...settled } = ledger;
      if (!former) await holding(binding.backendOf(unerased), (old) => eraseCopy(old, settled));
      await lock.writeLedger(settled);
      ledger = settled;
    }
    return use({ lock, history: new History(backend, ledger), waited: waited || former !== undefined });
  });
}
