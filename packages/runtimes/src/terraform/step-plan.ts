import {
  configurationId,
  equalJson,
  FairleadError,
  type Json,
  type Outputs,
  type PlanInput,
  type PlannedChange,
  type Problem,
  problem,
  type ResourceRecord,
  type TerraformConfiguration,
  terraformId,
} from "@fairlead/model";
import { type Beginning, begin } from "./ahead.ts";
import {
  changeOf,
  idOf,
  learnPlanSecrets,
  managedIn,
  outputSides,
  plannedOutputs,
  type ResourceChange,
  type ShownPlan,
} from "./changes.ts";
import { planRecovering } from "./imports.ts";
import { linkChanges } from "./links.ts";
import { Module } from "./module.ts";
import { pushRefused, refusal } from "./own-backend.ts";
import type { TerraformHost } from "./runtime.ts";
import type { State } from "./state.ts";
import { type Creations, recover, type Stored, untilStopped } from "./stored.ts";

export interface StepPlan {
  step: string;
  configuration: TerraformConfiguration;
  /** The step has left the spec. */
  removed: boolean;
  module: Module;
  stored: Stored;
  created: Creations;
  shown: ShownPlan;
  /** Those that the saved plan was made with. */
  flags: string[];
  /** A change of outputs alone has no resource. */
  changes: Map<PlannedChange, ResourceChange | undefined>;
  /** The saved plan was made again without the orphans. */
  narrowed?: true;
  records: ResourceRecord[];
  /** As planned, and once it is applied, as they are. */
  outputs: Outputs;
  errors: Problem[];
  warnings: Problem[];
}

export function recordsOf(step: string, state: State, imported: Set<string>): ResourceRecord[] {
  return state.instances.map(({ type, address }) => recordOf(step, terraformId(step, type, address), imported));
}

function recordOf(step: string, id: string, imported: Set<string>): ResourceRecord {
  return { id, type: "Terraform", step, ...(imported.has(id) && { imported: true }) };
}

type Subject = Pick<StepPlan, "step" | "configuration" | "removed">;

export async function planStep(subject: Subject, host: TerraformHost, input: PlanInput): Promise<StepPlan> {
  const { step, configuration } = subject;
  const beginning = begin(step, configuration, host, input.backend);
  return planFrom(beginning, subject, input).catch((error) => {
    if (!beginning.module.skippedInit || input.signal.aborted) throw error;
    // The program has many ways to say that it needs `init`.
    const module = new Module(step, configuration, host, { alwaysInit: true });
    return planFrom({ ...beginning, module }, subject, input);
  });
}

async function planFrom(
  { module, stored: reading }: Beginning,
  { step, configuration, removed }: Subject,
  { ledger, purpose, masker, signal }: PlanInput,
): Promise<StepPlan> {
  await Promise.allSettled([reading, module.initialise(signal)]);
  const stored = await reading;
  if (purpose === "apply") await untilStopped(step, stored, signal);
  const { created, state: recovered, refused } = recover(stored);
  const past = ledger.resources.filter((record) => record.step === step);
  let state = await module.open(stored, recovered, past.length > 0, signal);
  const isBehind = refused && module.ownBackend && refused.learnSecrets(masker).serial > state.serial;
  if (isBehind) {
    // A plan from the older state would make again what exists. The push only finishes an apply that was approved.
    if (purpose !== "apply" || refused.isEncrypted) throw new FairleadError(refusal(module, refused));
    await pushRefused(module, stored, refused, signal);
    state = await module.readState(signal);
  }
  state.learnSecrets(masker);
  const imports = removed ? [] : Object.entries(configuration.importedResources);
  const flags = removed ? ["-destroy"] : [];
  const { shown, warnings } = await planRecovering(module, { state, created, imports, flags }, signal);
  learnPlanSecrets(shown, masker);

  const resources = managedIn(shown);
  const imported = new Set(past.flatMap((record) => (record.imported ? record.id : [])));
  for (const { type, address, previous_address: before } of [...resources, ...state.instances] as ResourceChange[]) {
    const wasImported = before !== undefined && imported.has(terraformId(step, type, before));
    if (wasImported || Object.hasOwn(configuration.importedResources, address))
      imported.add(terraformId(step, type, address));
  }
  const changes: StepPlan["changes"] = new Map();
  const errors: Problem[] = [];
  for (const resource of resources) {
    const change = changeOf(step, resource, shown);
    if (!change) continue;
    const cutShort = Object.hasOwn(created, resource.address) && created[resource.address]?.id === undefined;
    if (cutShort && resource.action_reason === "replace_because_tainted") {
      // It was never in use, and the run after a kill must need no manual step.
      Object.assign(change, {
        action: "create",
        takesData: undefined,
        reason: "a stopped apply left it half made, so it is made anew",
      });
    }
    changes.set(purpose === "drift" ? Object.assign(change, { drift: true }) : change, resource);
    const { id, action, reason } = change;
    if (imported.has(id) && action === "delete") change.keep = "it was imported, so it is never destroyed";
    if (imported.has(id) && action === "replace") {
      const message = `${id} was imported, so it is never destroyed, but ${reason}. Make the configuration match it.`;
      errors.push(problem("imported-replaced", message, { id }));
    }
  }
  linkChanges([...changes.keys()], shown.configuration?.root_module);
  const outputs = outputSides(shown);
  if (outputs && !removed && [...changes.keys()].every(({ action }) => action === "delete")) {
    changes.set({ id: configurationId(step), step, action: "update", ...outputs }, undefined);
  }
  const isEmpty = Object.keys(shown).length === 0;
  return {
    ...{ step, configuration, removed, module, stored, created, shown, flags, changes, errors, warnings },
    records: isEmpty
      ? recordsOf(step, state, imported)
      : resources.map((resource) => recordOf(step, idOf(step, resource), imported)),
    outputs: isEmpty ? state.outputs : plannedOutputs(shown),
  };
}

/** What the guards made orphans of, although the saved plan destroys them. */
export function spared({ changes }: StepPlan): ResourceChange[] {
  return [...changes].flatMap(([{ action }, resource]) =>
    action === "orphan" && resource?.change.actions.includes("delete") ? resource : [],
  );
}

/** Whether the saved plan has anything left to do. */
export function hasWrites(plan: StepPlan): boolean {
  return plan.changes.size > spared(plan).length;
}

/** Plans again without the orphans, and accepts that only if all else is exactly as it was shown. */
export async function spareOrphans(plan: StepPlan, signal: AbortSignal): Promise<Problem[]> {
  const { module, shown, removed, step } = plan;
  const kept = spared(plan);
  if (kept.length === 0 || !hasWrites(plan)) return [];
  const rest = managedIn(shown).filter((resource) => !kept.includes(resource));
  const narrowing = module.isOpenTofu
    ? kept.map(({ address }) => `-exclude=${address}`)
    : rest.flatMap(({ address, previous_address: before }) =>
        [address, before ?? []].flat().map((to) => `-target=${to}`),
      );
  plan.flags = [...plan.flags, ...narrowing];
  const { shown: narrowed = {} } = await module.plan(plan.flags, signal);
  const effects = (resources: ResourceChange[], of: ShownPlan): Json =>
    Object.fromEntries([
      ...resources
        .filter((resource) => changeOf(step, resource, of))
        .map((resource) => [idOf(step, resource), resource.change]),
      ...(removed ? [] : [["outputs", outputSides(of)?.after ?? null]]),
    ]);
  if (equalJson(effects(rest, shown), effects(managedIn(narrowed), narrowed))) {
    plan.narrowed = true;
    return [];
  }
  const names = kept.map(({ address }) => address).join(", ");
  const message = `Step ${step}: its other changes cannot be applied while ${names} stays. Approve the deletion, or forget the resource with a \`removed\` block.`;
  return [problem("terraform-orphan", message)];
}
