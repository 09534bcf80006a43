import {
  digest,
  type Ledger,
  type Neighbours,
  type PlanInput,
  type PlannedChange,
  type Problem,
  type ResourceRecord,
  type RuntimePlan,
  stringifyJson,
} from "@fairlead/model";
import type { Goal } from "./goal.ts";
import { guard } from "./guards.ts";
import type { History } from "./history.ts";
import type { Binding, Settings } from "./job.ts";

/** A runtime's plan once it has passed the guards. Not yet masked. */
export interface Plan {
  goal: Goal;
  history: History;
  runtime: RuntimePlan;
  changes: PlannedChange[];
  errors: Problem[];
  warnings: Problem[];
  /** The ledger as it must stand before the first write, but for the release itself. */
  intent: Ledger;
  /** Whether carrying it out is a release. If not, at most the ledger is brought up to date. */
  isRelease: boolean;
}

export interface PlanRequest {
  binding: Binding;
  history: History;
  goal: Goal;
  purpose: PlanInput["purpose"];
  neighbours: Neighbours;
}

/** What is kept for good is forgotten. An orphan that approval could still delete stays on record. */
function withOrphans(records: ResourceRecord[], changes: PlannedChange[]): ResourceRecord[] {
  const orphans = new Map(changes.filter(({ action }) => action === "orphan").map((change) => [change.id, change]));
  return records.flatMap((record) => {
    const change = orphans.get(record.id);
    if (!change) return record;
    return change.keep ? [] : { ...record, orphan: true as const };
  });
}

export async function makePlan(
  { binding, history, goal, purpose, neighbours }: PlanRequest,
  settings: Settings,
): Promise<Plan> {
  const { target } = binding;
  const { spec, operation, images } = goal;
  const { ledger, latest, unfinished } = history;
  const { masker, signal, full } = settings;
  for (const resource of spec.resources) binding.runtime.learnSecrets(resource, masker);
  const pastSpecs: PlanInput["pastSpecs"] = () => history.pastSpecs();
  const runtime = await binding.runtime.plan({
    target,
    operation,
    purpose,
    spec,
    ledger,
    pastSpecs,
    neighbours,
    full,
    masker,
    signal,
  });

  const { changes, steps } = runtime;
  const approved = (id: string): boolean => settings.approves(target, id);
  const refusals = guard(changes, { spec, records: ledger.resources, approved, sweeping: goal.sweeping === true });
  const knownOrphans = new Set(ledger.resources.filter(({ orphan }) => orphan).map(({ id }) => id));
  const starts = spec.resources.length > 0 && (latest === undefined || latest.operation === "destroy");
  const specDigest = digest(
    stringifyJson([spec.options, spec.steps, spec.steps.map(({ name }) => steps[name]?.digest)]),
  );
  return {
    goal,
    history,
    runtime,
    changes,
    errors: [...runtime.errors, ...refusals],
    warnings: [...goal.warnings, ...runtime.warnings],
    intent: { ...ledger, resources: withOrphans(runtime.records, changes), steps, specDigest, images },
    isRelease:
      operation === "rollback" ||
      unfinished !== undefined ||
      starts ||
      changes.some(({ id, action }) => action !== "orphan" || !knownOrphans.has(id)),
  };
}
