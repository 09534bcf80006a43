import {
  type ApplyContext,
  depthsOf,
  identityOf,
  type Lane,
  memo,
  type PlanInput,
  type PlannedChange,
  type Problem,
  type RuntimePlan,
  type Spec,
  type StepRecord,
} from "@fairlead/model";
import { type ClusterOf, laneKey, ledgerIn, storedName } from "./split.ts";
import { takeTurns } from "./turns.ts";

export interface LanePlan {
  lane: Lane;
  plan: RuntimePlan;
}

/** In place, since a runtime knows its changes by reference. */
export function locate<Item extends object>(items: Item[], { context }: Lane): Item[] {
  return context === undefined ? items : items.map((item) => Object.assign(item, { context }));
}

function inLane({ context }: Lane, problem: Problem): Problem {
  return context === undefined ? problem : { ...problem, message: `In the context ${context}: ${problem.message}` };
}

function contextFor(lane: Lane, spec: Spec, context: ApplyContext): ApplyContext {
  return {
    ...context,
    record: (record) => context.record({ ...record, ...lane }),
    forget: (id) => context.forget(id, lane.context),
    hooksDone: (step, token) => context.hooksDone(storedName(step, lane, spec), token),
    failed: (problem) => context.failed(inLane(lane, problem)),
    warn: (problem) => context.warn(inLane(lane, problem)),
  };
}

/** Each lane on a cluster plans the target's namespace, which is listed once. */
function distinctChanges(plans: LanePlan[], clusterOf: ClusterOf): Map<PlannedChange, PlannedChange> {
  const created = new Map<string, PlannedChange>();
  const listed = plans.flatMap(({ lane, plan }) =>
    locate(plan.changes, lane).map((change): [PlannedChange, PlannedChange] => {
      const key = `${clusterOf(lane) ?? laneKey(lane)} ${identityOf(change.id)}`;
      return [change, change.action === "create" ? memo(created, key, () => change) : change];
    }),
  );
  return new Map(listed);
}

export function mergePlans(plans: LanePlan[], { spec, ledger }: PlanInput, clusterOf: ClusterOf): RuntimePlan {
  const depthOf = depthsOf(spec.steps);
  const listedAs = distinctChanges(plans, clusterOf);
  const contextOf = (lane: Lane, context: ApplyContext): ApplyContext => ({
    ...contextFor(lane, spec, context),
    done: (change) => context.done(listedAs.get(change) ?? change),
  });
  const steps = plans.flatMap(({ lane, plan }) =>
    Object.entries(plan.steps).map(([name, record]): [string, StepRecord] => {
      const stored = storedName(name, lane, spec);
      const depth = spec.steps.some((step) => step.name === stored) ? depthOf(name) : record.depth;
      return [stored, { ...record, ...lane, depth }];
    }),
  );
  return {
    changes: [...new Set(listedAs.values())],
    errors: plans.flatMap(({ lane, plan }) => plan.errors.map((error) => inLane(lane, error))),
    warnings: plans.flatMap(({ lane, plan }) => plan.warnings.map((warning) => inLane(lane, warning))),
    records: plans.flatMap(({ lane, plan }) => plan.records.map((record) => ({ ...record, ...lane }))),
    steps: Object.fromEntries(steps),
    helmReleases: plans.flatMap(({ lane, plan }) => locate(plan.helmReleases ?? [], lane)),
    async rereadHelmReleases() {
      const read = plans.map(async ({ lane, plan }) => locate((await plan.rereadHelmReleases?.()) ?? [], lane));
      return (await Promise.all(read)).flat();
    },
    afterGuards: async () => (await Promise.all(plans.map(({ plan }) => plan.afterGuards?.() ?? []))).flat(),
    refresh: (blobs) => Promise.all(plans.map(({ plan }) => plan.refresh?.(blobs))),
    async trace(wait) {
      const recordings = await Promise.all(plans.map(({ plan }) => plan.trace?.(wait)));
      return {
        finish: (outcome) => plans.flatMap(({ lane }, at) => locate(recordings[at]?.finish(outcome) ?? [], lane)),
      };
    },
    applyStep(step, gate, context) {
      const { lane, plan } = plans.find((other) => laneKey(other.lane) === laneKey(step)) as LanePlan;
      return plan.applyStep(step, gate, contextOf(lane, context));
    },
    prune: (deletions, context) =>
      takeTurns(
        plans.map(({ lane, plan }) => {
          const planned = new Set(plan.changes);
          const own = deletions.filter((change) => planned.has(change));
          const past = Object.values(ledgerIn(lane, ledger).steps);
          return {
            depth: Math.max(0, ...past.map(({ depth }) => depth)),
            run: (turn) => plan.prune(own, { ...contextOf(lane, context), turn }),
          };
        }),
      ),
  };
}
