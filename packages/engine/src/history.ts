import { type Backend, type Ledger, type Lock, memo, type Release, type Spec, type TargetRef } from "@fairlead/model";
import type { Binding } from "./job.ts";

const NO_LEDGER: Ledger = { releases: [], resources: [], steps: {} };

/** Its run is still at work, or was killed. */
export function isOpen({ phase }: Release): boolean {
  return phase !== "succeeded" && phase !== "failed";
}

function wasAppliedWhole({ phase, deferred }: Release): boolean {
  return phase === "succeeded" && !deferred;
}

/** A target's stored past, as of one read. */
export class History {
  readonly ledger: Ledger;
  /** Set while the releases are still stored under one of the target's previous names. */
  readonly formerName?: TargetRef;
  readonly #backend: Backend;
  readonly #specs = new Map<number, Promise<Spec>>();

  constructor(backend: Backend, ledger: Ledger | undefined, formerName?: TargetRef) {
    this.#backend = backend;
    this.ledger = ledger ?? NO_LEDGER;
    this.formerName = formerName;
  }

  get latest(): Release | undefined {
    return this.ledger.releases.at(-1);
  }

  /** The latest release, if it failed or was killed. */
  get unfinished(): Release | undefined {
    return this.latest?.phase === "succeeded" ? undefined : this.latest;
  }

  specOf(revision: number): Promise<Spec> {
    return memo(this.#specs, revision, () => this.#backend.readSpec(revision));
  }

  /** Newest first, back to the last that was applied whole: all that may have left something in the cluster. */
  pastSpecs(): Promise<Spec[]> {
    const { releases } = this.ledger;
    const since = Math.max(0, releases.findLastIndex(wasAppliedWhole));
    return Promise.all(
      releases
        .slice(since)
        .toReversed()
        .map(({ revision }) => this.specOf(revision)),
    );
  }
}

export async function readHistory({ target, backendOf }: Binding): Promise<History> {
  const names = [target, ...target.previousNames];
  const ledgers = await Promise.all(names.map((name) => backendOf(name).readLedger()));
  const found = Math.max(0, ledgers.findIndex(Boolean));
  const name = names[found] as TargetRef;
  return new History(backendOf(name), ledgers[found], found > 0 ? name : undefined);
}

/** Specs and blobs first, then the ledger, and only then is the source erased: a kill at any point loses nothing. */
export async function moveHistory(
  source: Backend,
  from: Lock,
  to: Lock,
  formerName?: TargetRef,
): Promise<Ledger | undefined> {
  const ledger = from.ledger && { ...from.ledger, formerName };
  if (!ledger) return undefined;
  for (const { revision } of ledger.releases) await to.writeSpec(revision, await source.readSpec(revision));
  for (const [name, value] of await source.readBlobs()) await to.writeBlob(name, value);
  await to.writeLedger(ledger);
  await from.erase();
  return ledger;
}

/** The newest releases and, however old, those that a rollback needs: the last good one, and the one being restored. */
export function retained(releases: Release[], limit: number): Release[] {
  const lastGood = releases.findLast(({ phase }) => phase === "succeeded");
  const needed = [lastGood?.revision, releases.at(-1)?.restores];
  return releases.filter(({ revision }, index) => needed.includes(revision) || index >= releases.length - limit);
}
