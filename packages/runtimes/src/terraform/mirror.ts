import { hostname } from "node:os";
import { type ApplyContext, equalJson, type PlannedChange } from "@fairlead/model";
import { messagesIn } from "./messages.ts";
import { State } from "./state.ts";
import type { StepPlan } from "./step-plan.ts";
import { blobName, creationsIn, type Start, type Stored } from "./stored.ts";

/** Copies what an apply has done so far to the target's backend. */
export class Mirror {
  /** Cleared once the program has ended by itself, and so freed its lock. */
  start: Start | undefined;
  readonly #plan: StepPlan;
  readonly #context: ApplyContext;
  readonly #key: string;
  readonly #done = new Set<PlannedChange>();
  #stored: Stored = {};

  /** `key` opens what the janitor would leave. */
  constructor(plan: StepPlan, context: ApplyContext, key: string) {
    this.#plan = plan;
    this.#context = context;
    this.#key = key;
  }

  /** `output` is the apply's so far. With `running`, the next run treats the state as possibly incomplete. */
  async store(output: string, running: boolean): Promise<void> {
    const { step, module, created } = this.#plan;
    const { workdir, ownBackend } = module;
    const state = ownBackend ? undefined : (State.ifWhole(workdir.read("state"))?.text ?? this.#stored.state);
    const refused = State.ifWhole(workdir.read("refused"))?.text;
    const progress = {
      folder: workdir.folder,
      key: this.#key,
      starts: [...(this.#plan.stored.running?.starts ?? []), this.start ?? []].flat(),
      ...(refused && { refused }),
    };
    const stored: Stored = {
      ...(state && { state }),
      ...(ownBackend && { ownBackend }),
      ...(running && { running: { ...progress, created: { ...created, ...creationsIn(output) } } }),
    };
    if (!equalJson(stored, this.#stored) || !running)
      await this.#context.blobs.writeBlob(blobName(step, "state"), stored);
    this.#stored = stored;
    const completed = messagesIn(output).flatMap(({ type, hook }) => (type === "apply_complete" && hook ? hook : []));
    const seen = new Set(completed.map(({ resource, action }) => `${action} ${resource.addr}`));
    for (const [change, resource] of this.#plan.changes) {
      if (resource?.change.actions.every((action) => seen.has(`${action} ${resource.address}`))) this.report(change);
    }
  }

  /** The program is about to start, and to take the lock of the module's own backend, if there is one. */
  async begin(): Promise<void> {
    if (!this.#plan.module.ownBackend) return;
    this.start = { host: hostname(), since: new Date().toISOString() };
    await this.store("", true);
  }

  /** Stores an earlier state, which may be none at all. */
  rewind(state: string): Promise<void> {
    this.#plan.module.workdir.write("state", state);
    this.#stored = {};
    return this.store("", true);
  }

  report(change: PlannedChange): void {
    if (change.action !== "orphan" && !this.#done.has(change)) this.#context.done(change);
    this.#done.add(change);
  }
}
