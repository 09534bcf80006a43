import {
  formatTarget,
  groupBy,
  identityOf,
  memo,
  type Neighbours,
  ownerOf,
  parseOwner,
  type Spec,
  type TargetRef,
} from "@fairlead/model";
import { EMPTY_SPEC } from "./goal.ts";
import type { Job } from "./job.ts";
import { distinctLanes, specWhere } from "./lanes/split.ts";

function specOn({ rendering, clusterOf }: Job, cluster: string | undefined): Spec {
  return specWhere(rendering?.spec ?? EMPTY_SPEC, (lane) => clusterOf(lane) === cluster);
}

function reaches(job: Job, cluster: string | undefined): boolean {
  return job.clusterOf({}) === cluster || specOn(job, cluster).steps.length > 0;
}

/** The targets of one run, as each of them sees the others. */
export class Neighbourhood {
  readonly #jobs: Map<string, Job>;
  /** By cluster, then by identity. */
  readonly #claims = new Map<string | undefined, Map<string, Job[]>>();
  readonly #recorded = new Map<string, Promise<Set<string> | undefined>>();

  constructor(jobs: Job[]) {
    this.#jobs = new Map(jobs.map((job) => [ownerOf(job.target), job]));
    const tenants = jobs.flatMap((job) =>
      [...new Set(distinctLanes(job.rendering?.spec.steps ?? []).map(job.clusterOf))].map((cluster) => ({
        job,
        cluster,
      })),
    );
    for (const [cluster, sharers] of groupBy(jobs.length > 1 ? tenants : [], ({ cluster }) => cluster)) {
      const claims = memo(this.#claims, cluster, () => new Map<string, Job[]>());
      for (const { job } of cluster === undefined ? [] : sharers) {
        for (const { id } of specOn(job, cluster).resources) memo(claims, identityOf(id), (): Job[] => []).push(job);
      }
    }
  }

  /** With `ahead`, the job is planned before the targets that it depends on have been applied. */
  of(job: Job, ahead: boolean, context?: string): Neighbours {
    const cluster = job.clusterOf({ context });
    const claims = this.#claims.get(cluster);
    const upstream = (ahead ? [...this.#upstreamOf(job, new Set())] : [])
      .map((earlier) => ({ earlier, spec: specOn(earlier, cluster) }))
      .filter(({ spec }) => spec.steps.length > 0);
    return {
      claimant: (id) => claims?.get(identityOf(id))?.find((other) => other !== job)?.target,
      hasLetGo: (owner, id) => this.#hasLetGo(job, cluster, owner, identityOf(id)),
      upstream: upstream.map(({ earlier, spec }) => ({ target: earlier.target, spec })),
      in: (other) => this.of(job, ahead, other),
    };
  }

  #upstreamOf({ target }: Job, found: Set<Job>): Set<Job> {
    for (const ref of target.dependsOn) {
      const earlier = this.#jobs.get(ownerOf(ref));
      if (earlier && !found.has(earlier)) this.#upstreamOf(earlier, found.add(earlier));
    }
    return found;
  }

  async #hasLetGo(job: Job, cluster: string | undefined, owner: string, identity: string): Promise<boolean> {
    const holder = this.#jobs.get(owner);
    if (holder && (holder.removed || holder.rendering) && reaches(holder, cluster)) {
      return !this.#claims.get(cluster)?.get(identity)?.includes(holder);
    }
    const ref = holder?.target ?? parseOwner(owner);
    if (!ref) return false;
    const wanted = await memo(this.#recorded, `${job.clusterOf({})} ${formatTarget(ref)}`, () => stillWanted(job, ref));
    return wanted !== undefined && !wanted.has(identity);
  }
}

/** Undefined where the owner keeps its releases elsewhere, so that nothing can be told. */
async function stillWanted({ backendOf }: Job, owner: TargetRef): Promise<Set<string> | undefined> {
  const ledger = await backendOf(owner).readLedger();
  return ledger && new Set(ledger.resources.filter(({ orphan }) => !orphan).map(({ id }) => identityOf(id)));
}
