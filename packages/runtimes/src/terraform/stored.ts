import { existsSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fail } from "@fairlead/model";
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
  running?: { folder: string; stateFile: string; starts: Start[]; created: Creations };
};

export function blobName(step: string, part: "state" | "configuration"): string {
  return `terraform/${step}/${part}`;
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

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The working directory of a killed run, if that was on this machine and under this user. */
function leftoverOf({ running }: Stored): string | undefined {
  const { folder = "" } = running ?? {};
  const ours = basename(folder).startsWith("fairlead-terraform-") && existsSync(folder);
  return ours && statSync(folder).uid === process.getuid?.() ? folder : undefined;
}

/** The program outlives a killed run for as long as the calls under way take. */
export async function untilStopped(step: string, stored: Stored, signal: AbortSignal): Promise<void> {
  const folder = leftoverOf(stored);
  const deadline = performance.now() + STOP_WAIT_MS;
  while (folder && isAlive(Number(readIfPresent(join(folder, "pid"))))) {
    signal.throwIfAborted();
    if (performance.now() > deadline) fail("locked", `An earlier apply of the step ${step} is still running here.`);
    await sleep(POLL_MS);
  }
}

/** All that is known of a step: what is stored, and what a killed run left on this machine. */
export function recover(stored: Stored): { state: State; created: Creations } {
  const state = new State(stored.state);
  const { created = {}, stateFile = "" } = stored.running ?? {};
  const folder = leftoverOf(stored);
  if (!folder) return { state, created };
  const left = State.ifWhole(readIfPresent(stateFile));
  return {
    state: left && left.serial >= state.serial ? left : state,
    created: { ...created, ...creationsIn(readIfPresent(join(folder, "out")) ?? "") },
  };
}

export function removeLeftover(stored: Stored): void {
  const folder = leftoverOf(stored);
  // The program writes this file when a backend of the module's own refuses a state.
  const holdsRefused = existsSync(join(stored.running?.stateFile ?? "", "../errored.tfstate"));
  if (folder && !holdsRefused) rmSync(folder, { recursive: true, force: true });
}
