import { writeFileSync } from "node:fs";
import { type Problem, problem } from "@fairlead/model";
import { diagnosticsIn } from "./messages.ts";
import type { Module } from "./module.ts";
import type { State } from "./state.ts";
import type { Stored } from "./stored.ts";
import type { Outcome } from "./workdir.ts";

/** The program takes its lock as soon as it has started. */
const LOCK_TAKEN_WITHIN_MS = 30_000;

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

/** Runs a command again if all that stood in its way was the lock of a killed apply. */
export async function pastAbandonedLock(
  { module, stored }: { module: Module; stored: Stored },
  run: () => Promise<Outcome>,
  signal: AbortSignal,
): Promise<Outcome> {
  const outcome = await run();
  const lock = outcome.code === 0 ? undefined : abandonedLock(outcome, stored);
  if (!lock) return outcome;
  await module.must(["force-unlock", "-force", lock], signal);
  return run();
}

/** Gives the module's backend the state that it refused at the end of the last apply. */
export async function pushRefused(module: Module, stored: Stored, refused: State, signal: AbortSignal): Promise<void> {
  const { workdir } = module;
  workdir.write("refused", refused.text ?? "");
  const push = (): Promise<Outcome> => workdir.run(["state", "push", "-no-color", workdir.paths.refused], signal);
  const outcome = await pastAbandonedLock({ module, stored }, push, signal);
  workdir.write("refused", "");
  if (outcome.code !== 0) throw module.failure(outcome);
}

export function refusal({ origin, workdir }: Module, refused: State): Problem {
  const fact = `The backend of the step ${origin.step} refused the state of an apply.`;
  if (!refused.isEncrypted)
    return problem("terraform-backend", `${fact} It is kept, and the next apply pushes it first.`);
  // `state push` takes no encrypted state, and this one is as safe on a disk as in that backend.
  const copy = `${workdir.folder}.tfstate`;
  writeFileSync(copy, refused.text ?? "", { mode: 0o600 });
  return problem("terraform-backend", `${fact} Put ${copy}, which is encrypted, in the place of the state there.`);
}
