import { equalJson, fail, isObject, type Json, KNOWN_AFTER_APPLY, stringifyJson, valueAt } from "@fairlead/model";
import { changeOf, idOf, managedIn, type ResourceChange, type ShownPlan } from "./changes.ts";
import { type StepPlan, spared } from "./step-plan.ts";
import type { Outcome } from "./workdir.ts";

/** What these make exists in the state alone, and comes out differently each time. */
const GENERATOR = /^random_|^tls_private_key$/;

function isNewValue({ type, change: { actions, after_unknown } }: ResourceChange, mayReplace: boolean): boolean {
  const waitsForOthers = stringifyJson(valueAt(after_unknown, ["keepers"]) ?? null).includes("true");
  return GENERATOR.test(type) && actions.includes("create") && (mayReplace || actions.length === 1) && !waitsForOthers;
}

/** Whether `now` is `planned`, with at most its unknown parts filled in. */
export function fillsIn(planned: Json | undefined, now: Json | undefined): boolean {
  if (planned === KNOWN_AFTER_APPLY) return true;
  if (isObject(planned) && isObject(now)) {
    return Object.keys({ ...planned, ...now }).every((key) => fillsIn(valueAt(planned, [key]), valueAt(now, [key])));
  }
  if (!Array.isArray(planned) || !Array.isArray(now)) return planned === now;
  if (planned.length !== now.length) return false;
  if (planned.every((item, at) => fillsIn(item, now[at]))) return true;
  // A set is printed as a list, in an order that follows its values.
  return (
    stringifyJson(planned).includes(KNOWN_AFTER_APPLY) &&
    planned.every((item) => now.some((other) => fillsIn(item, other))) &&
    now.every((other) => planned.some((item) => fillsIn(item, other)))
  );
}

/** Whether `again` does what was shown for these resources, and nothing else. */
function doesOnly(resources: ResourceChange[], again: ShownPlan, { step, shown }: StepPlan): boolean {
  const open = new Map(resources.map((resource) => [idOf(step, resource), resource]));
  const matches = managedIn(again).every((resource) => {
    const id = idOf(step, resource);
    const first = open.get(id);
    const now = changeOf(step, resource, again);
    open.delete(id);
    // An update to an unknown value may turn out to be none.
    if (!now) return !first || equalJson(first.change.actions, ["update"]);
    const planned = first && changeOf(step, first, shown);
    return (
      equalJson(first?.change.actions, resource.change.actions) &&
      equalJson(planned?.before, now.before) &&
      fillsIn(planned?.after, now.after)
    );
  });
  return matches && open.size === 0;
}

export interface Applier {
  /** Applies the saved plan. */
  apply(): Promise<Outcome>;
  /** Resolves once the target's backend has the state. */
  store(outcome: Outcome): Promise<void>;
  /** Goes back to an earlier state. */
  rewind(state: string): Promise<void>;
}

/**
 * OpenTofu may hold a new password unsaved for as long as the database that is given it takes to create. So such
 * values are made and stored first. That outdates the saved plan, and the one that replaces it must do the same.
 */
export async function applyInStages(plan: StepPlan, applier: Applier, signal: AbortSignal): Promise<Outcome> {
  const { module, changes, flags, step } = plan;
  const { workdir } = module;
  const kept = spared(plan);
  const resources = [...changes.values()].flatMap((resource) => (resource && !kept.includes(resource) ? resource : []));
  // A value in use goes early only where it can be put back. `replace_triggered_by` sees no change of an earlier plan.
  const mayReplace = !module.ownBackend && resources.every(({ action_reason: why }) => why !== "replace_by_triggers");
  const values = resources.filter((resource) => isNewValue(resource, mayReplace));
  const rest = resources.filter((resource) => !values.includes(resource));
  if (values.length === 0 || rest.length === 0) return applier.apply();

  const [whole, state] = [workdir.bytesOf("plan"), workdir.read("state")];
  const applyWhole = (): Promise<Outcome> => {
    workdir.write("plan", whole);
    return applier.apply();
  };
  const first = await module.plan(
    values.map(({ address }) => `-target=${address}`),
    signal,
  );
  if (!first.shown || !doesOnly(values, first.shown, plan)) return applyWhole();
  const made = await applier.apply();
  if (made.code !== 0) return made;
  await applier.store(made);

  const second = await module.plan(flags, signal);
  if (second.shown && doesOnly(rest, second.shown, plan)) return applier.apply();
  if (module.ownBackend) {
    if (second.failed) return second.outcome;
    fail("stale-plan", `The plan of the step ${step} changed once its random values were made. Run again.`);
  }
  // Nothing has used the values yet.
  await applier.rewind(state);
  return applyWhole();
}
