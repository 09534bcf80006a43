import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ApplyContext, equalJson, fail, type PlanInput, type PlannedChange } from "@fairlead/model";
import { diagnosticsIn, messagesIn } from "./messages.ts";
import { State } from "./state.ts";
import { hasWrites, readStored, recordsOf, type StepPlan, spared } from "./step-plan.ts";
import { blobName, creationsIn, removeLeftover, type Start, type Stored } from "./stored.ts";
import { type Outcome, readIfPresent } from "./workdir.ts";

const POLL_MS = 100;
/** The program takes its lock as soon as it has started. */
const LOCK_TAKEN_WITHIN_MS = 30_000;
const NEVER = new AbortController().signal;

/** The id of a lock in the module's own backend, if the killed apply is the one that took it. */
function abandonedLock(outcome: Outcome, { running }: Stored): string | undefined {
  const text = [outcome.stderr, ...diagnosticsIn(outcome, "error").map(({ detail }) => detail)].join("\n");
  const field = (name: string): string => new RegExp(`Lock Info:[^]*?\\s${name}: +(.*)`).exec(text)?.[1]?.trim() ?? "";
  const isOurs = running?.starts.some(({ host, since }) => {
    const after = Date.parse(field("Created").replace(/ UTC$/, "")) - Date.parse(since);
    return field("Who").endsWith(`@${host}`) && after >= 0 && after < LOCK_TAKEN_WITHIN_MS;
  });
  return isOurs ? field("ID") : undefined;
}

/** Copies what an apply has done so far to the target's backend. */
class Mirror {
  /** Cleared once the program has ended by itself, and so freed its lock. */
  start: Start | undefined = { host: hostname(), since: new Date().toISOString() };
  readonly #plan: StepPlan;
  readonly #context: ApplyContext;
  readonly #done = new Set<PlannedChange>();
  #stored: Stored = {};

  constructor(plan: StepPlan, context: ApplyContext) {
    this.#plan = plan;
    this.#context = context;
  }

  /** `output` is the apply's so far. With `running`, the next run treats the state as possibly incomplete. */
  async store(output: string, running: boolean): Promise<void> {
    const { step, module, created } = this.#plan;
    const { folder, stateFile } = module.workdir;
    const { ownBackend } = module;
    const state = ownBackend ? undefined : (State.ifWhole(readIfPresent(stateFile))?.text ?? this.#stored.state);
    const progress = {
      folder,
      stateFile,
      starts: [...(this.#plan.stored.running?.starts ?? []), this.start ?? []].flat(),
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

  report(change: PlannedChange): void {
    if (change.action !== "orphan" && !this.#done.has(change)) this.#context.done(change);
    this.#done.add(change);
  }
}

async function runMirrored({ module: { workdir } }: StepPlan, mirror: Mirror, context: ApplyContext): Promise<Outcome> {
  context.fence.check();
  const ended = new AbortController();
  const run = workdir.run(["apply", "-json", workdir.file("plan")], context.signal).finally(() => ended.abort());
  const follow = async (): Promise<void> => {
    while (await sleep(POLL_MS, true, { signal: ended.signal }).catch(() => false)) {
      // A write that fails is made again, and the last one is reported.
      await mirror.store(readIfPresent(workdir.file("out")) ?? "", true).catch(() => {});
    }
  };
  return (await Promise.all([run, follow()]))[0];
}

async function runPlan(plan: StepPlan, mirror: Mirror, context: ApplyContext): Promise<Outcome> {
  const outcome = await runMirrored(plan, mirror, context);
  const lock = outcome.code === 0 ? undefined : abandonedLock(outcome, plan.stored);
  if (!lock) return outcome;
  await plan.module.must(["force-unlock", "-force", lock], context.signal);
  return runMirrored(plan, mirror, context);
}

/** Applies the saved plan. The state is stored as it changes, and at the end whatever the outcome. */
export async function applyPlan(plan: StepPlan, { backend, masker }: PlanInput, context: ApplyContext): Promise<void> {
  const { step, module, stored, changes, records } = plan;
  const { workdir } = module;
  const { blobs, signal } = context;
  const released = spared(plan).filter((resource) =>
    [...changes].some(([{ keep }, other]) => keep && other === resource),
  );
  if (!hasWrites(plan) && released.length === 0 && !stored.running) {
    if (!plan.removed) await blobs.writeBlob(blobName(step, "configuration"), plan.configuration);
    return;
  }
  if (!equalJson(await readStored(step, backend), stored)) {
    fail("stale-plan", `The state of the step ${step} changed after it was planned. Run again.`);
  }
  if (hasWrites(plan) && spared(plan).length > 0 && !plan.narrowed)
    throw new Error("The plan would destroy an orphan.");
  const mirror = new Mirror(plan, context);
  await blobs.writeBlob(blobName(step, "configuration"), plan.configuration);
  await mirror.store("", true);
  removeLeftover(stored);
  workdir.markUnsaved(true);
  const outcome = hasWrites(plan) ? await runPlan(plan, mirror, context) : { code: 0, stdout: "", stderr: "" };
  const succeeded = outcome.code === 0;
  // After a failure, what a killed run had created may still wait to be imported.
  const isComplete = succeeded || (outcome.code === 1 && !stored.running && !signal.aborted);
  if (outcome.code <= 1) mirror.start = undefined;
  await mirror.store(outcome.stdout, !isComplete);
  workdir.markUnsaved(existsSync(join(workdir.module, "errored.tfstate")));
  if (succeeded && released.length > 0) {
    await module.must(["state", "rm", ...released.map(({ address }) => address)], signal);
    await mirror.store("", false);
  }
  const state = (State.ifWhole(readIfPresent(workdir.stateFile)) ?? (await module.readState(NEVER))).learnSecrets(
    masker,
  );
  if (!succeeded) {
    signal.throwIfAborted();
    if (!existsSync(join(workdir.module, "errored.tfstate"))) throw module.failure(outcome);
    fail(
      "terraform-backend",
      `The backend of the step ${step} refused its state. Push ${workdir.module}/errored.tfstate to it.`,
    );
  }
  for (const change of changes.keys()) mirror.report(change);
  const held = new Set(recordsOf(step, state, new Set()).map(({ id }) => id));
  for (const { id } of records) if (!held.has(id)) context.forget(id);
  plan.outputs = state.outputs;
}
