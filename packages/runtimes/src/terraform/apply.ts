import { setTimeout as sleep } from "node:timers/promises";
import { type ApplyContext, equalJson, FairleadError, fail, type PlanInput } from "@fairlead/model";
import { writeLastApplied } from "./last-applied.ts";
import { Mirror } from "./mirror.ts";
import { pastAbandonedLock, refusal } from "./own-backend.ts";
import { applyInStages } from "./stages.ts";
import { State } from "./state.ts";
import { hasWrites, recordsOf, type StepPlan, spared } from "./step-plan.ts";
import { readStored, removeLeftover } from "./stored.ts";
import type { Outcome } from "./workdir.ts";

const POLL_MS = 100;
const NEVER = new AbortController().signal;

async function runMirrored({ module }: StepPlan, mirror: Mirror, context: ApplyContext): Promise<Outcome> {
  const { workdir } = module;
  await mirror.begin();
  context.fence.check();
  const ended = new AbortController();
  const args = ["apply", "-json", ...module.noBackup, workdir.paths.plan];
  const run = workdir.run(args, context.signal).finally(() => ended.abort());
  const copy = async (): Promise<void> => mirror.store(workdir.read("output"), true);
  const follow = async (): Promise<void> => {
    // A write that fails is made again, and the last one is reported.
    while (await sleep(POLL_MS, true, { signal: ended.signal }).catch(() => false)) await copy().catch(() => {});
  };
  return (await Promise.all([run, follow()]))[0];
}

/** Resolves once the program has ended, and what it left is stored. */
async function runPlan(plan: StepPlan, mirror: Mirror, context: ApplyContext): Promise<Outcome> {
  const { module, stored } = plan;
  const { signal } = context;
  await mirror.store("", true);
  removeLeftover(stored);
  const applier = {
    apply: () => pastAbandonedLock(plan, () => runMirrored(plan, mirror, context), signal),
    store: ({ stdout }: Outcome) => mirror.store(stdout, true),
    rewind: (state: string) => mirror.rewind(state),
  };
  const outcome = hasWrites(plan) ? await applyInStages(plan, applier, signal) : { code: 0, stdout: "", stderr: "" };
  const endedWell = outcome.code <= 1 && !module.workdir.read("refused");
  // After a failure, what a killed run had created may still wait to be imported.
  const isComplete = endedWell && (outcome.code === 0 || (!stored.running && !signal.aborted));
  if (endedWell) mirror.start = undefined;
  await mirror.store(outcome.stdout, !isComplete);
  return outcome;
}

/** Applies the saved plan. The state is stored as it changes, and at the end whatever the outcome. */
export async function applyPlan(plan: StepPlan, input: PlanInput, context: ApplyContext): Promise<void> {
  const { backend, masker } = input;
  const { step, module, stored, changes, records } = plan;
  const { workdir } = module;
  const { blobs, signal } = context;
  const released = spared(plan).filter((resource) =>
    [...changes].some(([{ keep }, other]) => keep && other === resource),
  );
  if (!hasWrites(plan) && released.length === 0 && !stored.running) {
    if (!plan.removed) await writeLastApplied(plan, input, blobs);
    return;
  }
  if (!equalJson(await readStored(step, backend), stored)) {
    fail("stale-plan", `The state of the step ${step} changed after it was planned. Run again.`);
  }
  if (hasWrites(plan) && spared(plan).length > 0 && !plan.narrowed)
    throw new Error("The plan would destroy an orphan.");
  await writeLastApplied(plan, input, blobs);
  const { janitor, paths } = workdir;
  const key = janitor.protect({ state: paths.state, refused: paths.refused, output: paths.output });
  const mirror = new Mirror(plan, context, key);
  const outcome = await runPlan(plan, mirror, context).catch((error) => {
    // A rollback in this very run would wait for what the janitor leaves.
    janitor.dismiss();
    throw error;
  });
  janitor.unprotect();
  const succeeded = outcome.code === 0;
  if (succeeded && released.length > 0) {
    await module.must(["state", "rm", ...module.noBackup, ...released.map(({ address }) => address)], signal);
    await mirror.store("", false);
  }
  const refused = State.ifWhole(workdir.read("refused"));
  if (refused) throw new FairleadError(refusal(module, refused));
  const state = (await module.readState(NEVER)).learnSecrets(masker);
  if (!succeeded) {
    signal.throwIfAborted();
    throw module.failure(outcome);
  }
  for (const change of changes.keys()) mirror.report(change);
  const held = new Set(recordsOf(step, state, new Set()).map(({ id }) => id));
  for (const { id } of records) if (!held.has(id)) context.forget(id);
  plan.outputs = state.outputs;
}
