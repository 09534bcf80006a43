import {
  formatTarget,
  groupBy,
  identityOf,
  memo,
  type Neighbours,
  ownerOf,
  parseOwner,
  type TargetRef,
} from "@fairlead/model";
import type { Job } from "./job.ts";

/** The targets of one run, as each of them sees the others. */
export class Neighbourhood {
  readonly #jobs: Map<string, Job>;
  /** By cluster, then by identity. */
  readonly #claims = new Map<string, Map<string, Job[]>>();
  readonly #recorded = new Map<string, Promise<Set<string> | undefined>>();

  constructor(jobs: Job[]) {
    this.#jobs = new Map(jobs.map((job) => [ownerOf(job.target), job]));
    for (const [cluster, sharers] of groupBy(jobs, (job) => job.cluster)) {
      const claims = memo(this.#claims, cluster, () => new Map<string, Job[]>());
      for (const job of sharers.length > 1 ? sharers : []) {
        for (const { id } of job.rendering?.spec.resources ?? [])
          memo(claims, identityOf(id), (): Job[] => []).push(job);
      }
    }
  }

  /** With `ahead`, the job is planned before the targets that it depends on have been applied. */
  of(job: Job, ahead: boolean): Neighbours {
    const claims = this.#claims.get(job.cluster);
    const upstream = ahead
      ? [...this.#upstreamOf(job, new Set())].filter(({ cluster }) => cluster === job.cluster)
      : [];
    return {
      claimant: (id) => claims?.get(identityOf(id))?.find((other) => other !== job)?.target,
      hasLetGo: (owner, id) => this.#hasLetGo(job, owner, identityOf(id)),
      upstream: upstream.flatMap(({ target, rendering }) => (rendering ? [{ target, spec: rendering.spec }] : [])),
    };
  }

  #upstreamOf({ target }: Job, found: Set<Job>): Set<Job> {
    for (const ref of target.dependsOn) {
      const earlier = this.#jobs.get(ownerOf(ref));
      if (earlier && !found.has(earlier)) this.#upstreamOf(earlier, found.add(earlier));
    }
    return found;
  }

  async #hasLetGo(job: Job, owner: string, identity: string): Promise<boolean> {
    const holder = this.#jobs.get(owner);
    if (holder?.cluster === job.cluster && (holder.removed || holder.rendering)) {
      return !this.#claims.get(job.cluster)?.get(identity)?.includes(holder);
    }
    const ref = holder?.target ?? parseOwner(owner);
    if (!ref) return false;
    const wanted = await memo(this.#recorded, `${job.cluster} ${formatTarget(ref)}`, () => stillWanted(job, ref));
    return wanted !== undefined && !wanted.has(identity);
  }
}

/** Undefined where the owner keeps its releases elsewhere, so that nothing can be told. */
async function stillWanted({ backendOf }: Job, owner: TargetRef): Promise<Set<string> | undefined> {
  const ledger = await backendOf(owner).readLedger();
  return ledger && new Set(ledger.resources.filter(({ orphan }) => !orphan).map(({ id }) => identityOf(id)));
}
