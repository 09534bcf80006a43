import { randomUUID } from "node:crypto";
import {
  type Ledger,
  type Located,
  type Lock,
  locatedIdentity,
  type Release,
  type ResourceRecord,
  type StepRecord,
} from "@fairlead/model";
import { isOpen, retained } from "./history.ts";
import type { Plan } from "./plan.ts";

const DEFAULT_MAX_HISTORY = 20;

function closed(release: Release): Release {
  return isOpen(release) ? { ...release, phase: "failed", interrupted: true } : release;
}

/** The ledger while one release runs. It is stored before the first write, around hooks, and at the end. */
export class Journal {
  readonly release: Release;
  readonly #plan: Plan;
  readonly #lock: Lock;
  readonly #ledger: Ledger;
  readonly #records: Map<string, ResourceRecord>;

  constructor(plan: Plan, lock: Lock, maxHistory = DEFAULT_MAX_HISTORY) {
    const { goal, history, intent } = plan;
    const { operation, commit, restores, images } = goal;
    const now = new Date().toISOString();
    const revision = (history.latest?.revision ?? 0) + 1;
    const phase = operation === "destroy" ? "destroying" : "applying";
    this.release = {
      revision,
      operation,
      phase,
      commit,
      restores,
      deferred: goal.deferred,
      ...(images?.length && { images }),
      ...(goal.spec.resources.some(({ unstable }) => unstable) && { hasGeneratedValues: true }),
      createTime: now,
      modifiedTime: now,
    };
    this.#plan = plan;
    this.#lock = lock;
    this.#records = new Map(intent.resources.map((record) => [locatedIdentity(record), record]));
    this.#ledger = {
      ...intent,
      steps: structuredClone(intent.steps),
      releases: retained([...intent.releases.map(closed), this.release], maxHistory),
      hold:
        goal.holds && restores ? { revision, restores, since: now } : operation === "destroy" ? undefined : intent.hold,
    };
  }

  get ledger(): Ledger {
    return { ...this.#ledger, resources: [...this.#records.values()] };
  }

  /** The spec goes first, so that no stored release lacks one. */
  async begin(): Promise<void> {
    await this.#lock.writeSpec(this.release.revision, this.#plan.goal.spec);
    await this.#store();
  }

  record(record: ResourceRecord): void {
    this.#records.set(locatedIdentity(record), record);
  }

  forget(resource: Located): void {
    this.#records.delete(locatedIdentity(resource));
  }

  hooksDone(step: string, token: string): Promise<void> {
    this.#ledger.steps[step]?.attempt?.hooksDone.push(token);
    return this.#store();
  }

  restate(step: string, record: StepRecord): Promise<void> {
    this.#ledger.steps[step] = structuredClone(record);
    return this.#store();
  }

  async stepFinished(step: string): Promise<void> {
    const record = this.#ledger.steps[step];
    const ranHooks = Boolean(record?.attempt?.hooksDone.length);
    if (record) record.attempt = undefined;
    // Or a run after a kill would take this release's hooks for its own.
    if (ranHooks) await this.#store();
  }

  async end(outcome: "succeeded" | "failed" | "interrupted"): Promise<void> {
    const { goal } = this.#plan;
    this.release.phase = outcome === "succeeded" ? "succeeded" : "failed";
    if (outcome === "interrupted") this.release.interrupted = true;
    if (outcome === "succeeded") {
      const steps = goal.spec.steps.map(({ name }) => [name, this.#ledger.steps[name]]);
      this.#ledger.steps = Object.fromEntries(steps);
      this.#ledger.secrets = this.#plan.secrets.toStore([...this.#records.values()], !goal.scope);
      // No sooner, or the plan that a killed first release was held to would not let the next run finish it.
      this.#ledger.sealKey ??= randomUUID();
      if (goal.operation === "apply") this.#ledger.commit = goal.commit;
    }
    await this.#store();
  }

  /** Removes the specs that the history no longer names. */
  async sweep(): Promise<void> {
    const { history } = this.#plan;
    const { releases } = this.#ledger;
    const mayHoldLeftovers = history.unfinished !== undefined || releases.length <= history.ledger.releases.length;
    if (mayHoldLeftovers) await this.#lock.retainSpecs(releases.map(({ revision }) => revision));
  }

  #store(): Promise<void> {
    this.release.modifiedTime = new Date().toISOString();
    return this.#lock.writeLedger(this.ledger);
  }
}
