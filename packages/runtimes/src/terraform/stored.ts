import { readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fail, type PlanInput } from "@fairlead/model";
import { hasOwnProc, JANITOR_PID, PROGRAM_PID, sealedFileOf, unseal } from "./janitor.ts";
import { messagesIn } from "./messages.ts";
import { State } from "./state.ts";
import { readIfPresent } from "./workdir.ts";

const STOP_WAIT_MS = 10 * 60_000;
const POLL_MS = 100;

/** By address. `id` is absent while the provider has not answered. */
export type Creations = Record<string, { type: string; id?: string; failed?: true }>;

/** Where and when an apply began that was not seen to end. It may have left a lock. */
export type Start = { host: string; since: string };

/** What the backend holds of a step, beside the configuration that was last applied. */
export type Stored = {
  /** Absent where the module has a backend of its own. */
  state?: string;
  ownBackend?: string;
  /** Present from the start of an apply until its last state is stored. */
  running?: {
    folder: string;
    /** Opens what the janitor of that folder leaves. */
    key: string;
    starts: Start[];
    created: Creations;
    /** A state that the module's own backend did not take. */
    refused?: string;
  };
};

export function blobName(step: string, part: "state" | "configuration"): string {
  return `terraform/${step}/${part}`;
}

export async function readStored(step: string, backend: PlanInput["backend"]): Promise<Stored> {
  return ((await backend.readBlob(blobName(step, "state"))) as Stored | undefined) ?? {};
}

export function creationsIn(output: string): Creations {
  const created: Creations = {};
  for (const { type, hook } of messagesIn(output)) {
    if (hook?.action !== "create") continue;
    const { addr, resource_type } = hook.resource;
    if (type === "apply_errored") created[addr] = { type: resource_type, failed: true };
    else if (type === "apply_start") created[addr] = { type: resource_type };
    else if (type === "apply_complete") created[addr] = { type: resource_type, id: hook.id_value };
  }
  return created;
}

/** A process id is soon used again after a restart, so where it can be, the process is known by its command line. */
function isAtWork(folder: string, pidFile: string): boolean {
  try {
    const pid = Number(readIfPresent(join(folder, pidFile)));
    if (!hasOwnProc()) return pid > 0 && process.kill(pid, 0);
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(folder);
  } catch {
    return false;
  }
}

/** Whether a killed run left this on this machine, and under this user. */
function isLeftover(path: string): boolean {
  const owner = statSync(path, { throwIfNoEntry: false })?.uid;
  return basename(path).startsWith("fairlead-terraform-") && owner === process.getuid?.();
}

/** The program outlives a killed run for as long as the calls under way take, and its janitor a moment longer. */
export async function untilStopped(step: string, { running }: Stored, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + STOP_WAIT_MS;
  while (running && [JANITOR_PID, PROGRAM_PID].some((pidFile) => isAtWork(running.folder, pidFile))) {
    signal.throwIfAborted();
    if (performance.now() > deadline) fail("locked", `An earlier apply of the step ${step} is still running here.`);
    await sleep(POLL_MS);
  }
}

/** All that is known of a step: what is stored, and what a killed run left on this machine. */
export function recover({ state: text, running }: Stored): { state: State; created: Creations; refused?: State } {
  const state = new State(text);
  const remains = running && unseal(running.folder, running.key);
  const left = State.ifWhole(remains?.state);
  return {
    state: left && left.serial >= state.serial ? left : state,
    created: { ...running?.created, ...creationsIn(remains?.output ?? "") },
    refused: State.ifWhole(remains?.refused) ?? State.ifWhole(running?.refused),
  };
}

export function removeLeftover({ running }: Stored): void {
  const paths = running ? [running.folder, sealedFileOf(running.folder)] : [];
  for (const path of paths.filter(isLeftover)) rmSync(path, { recursive: true, force: true });
}
