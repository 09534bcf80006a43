import { depthsOf, identityOf, type ResourceRecord, type Step, type StepRecord } from "@fairlead/model";
import { type Item, itemOf, recordOf } from "../item.ts";
import { dataLostWith, hasKeepPolicy } from "../kinds.ts";
import { type Attempt, type HookPlanInput, type HookRun, planHookRuns } from "./hooks.ts";
import type { ObjectPlanner } from "./objects.ts";
import type { Outcome } from "./outcome.ts";
import type { Removal } from "./removals.ts";
import type { Survey } from "./survey.ts";

export interface StepPlan {
  name: string;
  record: StepRecord;
  outcomes: Outcome[];
  /** An earlier run wrote to it and did not see it through, so all of it is awaited. */
  resumed: boolean;
  /** It has left the spec. */
  removed?: true;
  hookRuns: HookRun[];
  hooks: Item[];
}

/** A run that was cut short is carried on, hooks and all. After a real failure the hooks start over. */
function attemptAt(step: string, install: boolean, survey: Survey): Attempt {
  const { releases, steps } = survey.input.ledger;
  const last = releases.at(-1);
  const open = steps[step]?.attempt;
  if (open && (last?.phase !== "failed" || last.interrupted)) return open;
  return { id: `${survey.owner}:${(last?.revision ?? 0) + 1}`, install: open?.install ?? install, hooksDone: [] };
}

/** Something already runs under this step's name, so it is adopted or renamed, not installed. */
export function isInstalled(outcomes: Outcome[]): boolean {
  return outcomes.some(
    ({ live }) => live && !live.metadata.deletionTimestamp && !dataLostWith(live) && !hasKeepPolicy(live),
  );
}

export function hookHelpers(planner: ObjectPlanner): Pick<HookPlanInput, "lookAhead" | "guarded"> {
  return { lookAhead: (item) => planner.lookAhead(item), guarded: (item, work) => planner.guarded(item, work) };
}

function warnOfIdleEdits(hooks: Item[], runs: HookRun[], survey: Survey): void {
  const due = new Set(runs.flatMap((run) => run.finished ?? run.hooks.map(({ item }) => item)));
  for (const item of hooks) {
    const [recorded, phases] = [survey.recordOf(item)?.hash, item.hook?.phases.join(", ")];
    if (due.has(item) || !phases || recorded === undefined || recorded === item.hash) continue;
    survey.warn("hook-not-run", `${item.id} changed, but is not run now: it is a ${phases} hook.`, item.resource);
  }
}

export function planSteps(
  outcomes: Outcome[],
  removals: Removal[],
  planner: ObjectPlanner,
  survey: Survey,
): Promise<StepPlan[]> {
  const { spec, ledger, operation, purpose, withheld = [] } = survey.input;
  const depthOf = depthsOf(spec.steps);
  return Promise.all(
    spec.steps.map(async ({ name }): Promise<StepPlan> => {
      const past = ledger.steps[name];
      const own = outcomes.filter(({ item }) => item.step.name === name);
      const hooks = (planner.byStep.get(name) ?? []).filter(({ hook }) => hook);
      const record: StepRecord = { depth: depthOf(name), digest: planner.digestOf(name) };
      const plan = { name, record, outcomes: own, resumed: past?.attempt !== undefined, hookRuns: [], hooks };
      const shrinks =
        planner.stepChanged(name) &&
        removals.some(({ record, change }) => change && record.step === name && !record.orphan);
      const hooksChanged = hooks.some((item) => survey.recordOf(item)?.hash !== item.hash);
      // What waits for an output is expected to change, so the hooks around it belong in this plan.
      const changes = own.some(({ change }) => change) || withheld.some(({ step }) => step === name);
      const hasWork = plan.resumed || shrinks || hooksChanged || changes;
      if (!hasWork || purpose === "drift") return plan;

      const attempt = attemptAt(name, !past && !isInstalled(own), survey);
      const forward = attempt.install ? "install" : "upgrade";
      const event = operation === "rollback" && !attempt.install ? "rollback" : forward;
      const input = { step: name, hooks, event, attempt, stepDigest: record.digest, ...hookHelpers(planner) } as const;
      const hookRuns = await planHookRuns(input, survey);
      warnOfIdleEdits(hooks, hookRuns, survey);
      // An edit to a hook of some other phase is recorded, but is no reason for a release.
      const idle = !plan.resumed && hookRuns.length === 0 && !changes;
      return idle ? plan : { ...plan, record: { ...record, attempt }, hookRuns };
    }),
  );
}

/** Steps that have left the spec with all their objects run the delete hooks of their last rendering. */
export async function planRemovedSteps(
  removals: Removal[],
  planner: ObjectPlanner,
  survey: Survey,
): Promise<StepPlan[]> {
  const { spec, ledger, neighbours } = survey.input;
  const removed = Object.entries(ledger.steps).filter(([name]) => !spec.steps.some((step) => step.name === name));
  const pruned = survey.input.operation === "destroy" || spec.options?.prune !== false;
  return Promise.all(
    removed.map(async ([name, past]): Promise<StepPlan> => {
      const { attempt: open, ...record } = past;
      const plan = { name, record, outcomes: [], resumed: false, removed: true as const, hookRuns: [], hooks: [] };
      const records = ledger.resources.filter(({ step, orphan }) => step === name && !orphan);
      const movesOn = records.some(({ id }) => planner.has(id) || neighbours.claimant(id));
      const standing =
        open !== undefined || records.every(({ hook }) => hook) || removals.some(({ record }) => record.step === name);
      if (!pruned || movesOn || !standing || !records.some(({ hook }) => hook)) return plan;

      const renderings = await survey.past();
      const step: Step = { name, dependsOn: [], options: spec.options ?? {} };
      const hooks = records.flatMap(({ id, hook }) => {
        const resource = hook && renderings.get(identityOf(id))?.[0];
        return resource ? [itemOf(resource, step)] : [];
      });
      const attempt = attemptAt(name, false, survey);
      const input = {
        step: name,
        hooks,
        event: "delete",
        attempt,
        stepDigest: record.digest,
        ...hookHelpers(planner),
      } as const;
      const hookRuns = await planHookRuns(input, survey);
      return hookRuns.length > 0 ? { ...plan, record: { ...record, attempt }, hookRuns, hooks } : plan;
    }),
  );
}

/** A hook is made again and again, so its record names no UID. Its hash moves on only once it has run. */
export function hookRecords({ hooks, hookRuns }: StepPlan, survey: Survey): ResourceRecord[] {
  const running = new Set(hookRuns.flatMap((run) => run.hooks.map(({ item }) => item)));
  return hooks.map((item) => recordOf(item, { hash: running.has(item) ? survey.recordOf(item)?.hash : item.hash }));
}
