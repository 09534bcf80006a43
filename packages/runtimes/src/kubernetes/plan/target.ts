import type { Cluster } from "@fairlead/kube";
import { formatTarget, type PlanInput, parseId, problem, type ResourceRecord, type RuntimePlan } from "@fairlead/model";
import { Applier } from "../apply/applier.ts";
import { planStrategies } from "../canary/index.ts";
import { foresee } from "../predict/foresee.ts";
import { problemsAbout } from "../refusal.ts";
import { traced } from "../trace/traced.ts";
import { ObjectPlanner } from "./objects.ts";
import type { Outcome } from "./outcome.ts";
import { findRemoval, keepNeededContainers, type Removal } from "./removals.ts";
import { hookRecords, planRemovedSteps, planSteps } from "./steps.ts";
import { Survey } from "./survey.ts";

export function refuseShared(survey: Survey): void {
  for (const resource of survey.input.spec.resources) {
    const other = survey.input.neighbours.claimant(resource.id);
    if (!other) continue;
    const message = `${resource.id} is also in the target ${formatTarget(other)}, on the same cluster. Keep it in one of them.`;
    survey.errors.push(problem("in-two-targets", message, resource));
  }
}

/** kubectl would apply it as it stands too, but its author expected it to run at one moment only. */
function checkArgoHooks(outcomes: Outcome[], survey: Survey): void {
  for (const { item, change } of outcomes) {
    const phases = item.object.metadata.annotations?.["argocd.argoproj.io/hook"];
    if (!change || !phases) continue;
    // It cleans up after a deletion or a failure, and would do so now.
    const harms = /Delete|SyncFail/.test(phases) && !/Sync\b/.test(phases);
    const fate = harms ? "which must not run on an apply" : "and is applied as an ordinary object";
    const message = `${item.id} is an Argo CD ${phases} hook, ${fate}. Annotate it with fairlead.dev/hook.`;
    (harms ? survey.errors : survey.warnings).push(problem("argo-hook", message, item.resource));
  }
}

async function findRemovals(dropped: ResourceRecord[], survey: Survey): Promise<Removal[]> {
  for (const { id } of dropped) survey.live.expect(parseId(id), true);
  const found = await Promise.all(
    dropped.map((record) =>
      findRemoval(record, survey).catch((error) => {
        survey.input.signal.throwIfAborted();
        survey.errors.push(...problemsAbout(error, record));
      }),
    ),
  );
  return found.filter((removal) => removal !== undefined);
}

export async function planTarget(cluster: Cluster, input: PlanInput): Promise<RuntimePlan> {
  const survey = new Survey(cluster, input);
  const planner = new ObjectPlanner(survey);
  refuseShared(survey);
  const dropped = input.purpose === "drift" ? [] : input.ledger.resources.filter(({ id }) => !planner.has(id));
  const unfinished = input.ledger.releases.length > 0 && input.ledger.releases.at(-1)?.phase !== "succeeded";
  // A release that stopped halfway leaves secrets in the cluster that only its spec knows to be secrets.
  const [found, outcomes] = await Promise.all([
    findRemovals(dropped, survey),
    planner.planAll(),
    unfinished && survey.past(),
  ]);

  checkArgoHooks(outcomes, survey);

  // One object can be served under two API groups. Its old id must not delete it.
  const wanted = new Set(outcomes.map(({ live }) => live?.metadata.uid));
  const strategies = await planStrategies(outcomes, planner, survey);
  const temporary = strategies.flatMap(({ records }) => records);
  const leaving = found.filter(
    ({ live, record }) => !wanted.has(live.metadata.uid) && !temporary.some(({ id }) => id === record.id),
  );
  const [steps, removedSteps] = await Promise.all([
    planSteps(outcomes, leaving, planner, survey),
    planRemovedSteps(leaving, planner, survey),
    keepNeededContainers(leaving, planner.items, survey),
    foresee(outcomes, leaving, survey),
  ]);

  const allSteps = [...steps, ...removedSteps];
  const hookChanges = new Set(
    allSteps.flatMap(({ hookRuns }) => hookRuns.flatMap(({ hooks }) => hooks.map(({ change }) => change))),
  );
  // A delete hook that a killed run started is rejoined. It goes once it has run.
  const toRun = new Set([...hookChanges].map(({ id }) => id));
  const removals = leaving.filter(({ record }) => !toRun.has(record.id));
  const hookIds = new Set(removedSteps.flatMap(({ hooks }) => hooks.map(({ id }) => id)));
  const applier = new Applier(survey, outcomes, allSteps, removals, strategies);
  const keptSteps = removedSteps.filter(
    ({ name, record }) => record.attempt || removals.some(({ record }) => record.step === name && !record.orphan),
  );
  return traced(survey, allSteps, removals, {
    changes: [...[...outcomes, ...removals].flatMap(({ change }) => change ?? []), ...hookChanges],
    errors: survey.errors,
    warnings: survey.warnings,
    records: [
      ...outcomes.flatMap(({ record }) => record ?? []),
      ...temporary,
      ...allSteps.flatMap((step) => hookRecords(step, survey)),
      ...removals.map(({ record }) => record).filter(({ id }) => !hookIds.has(id)),
    ],
    steps: Object.fromEntries([...steps, ...keptSteps].map(({ name, record }) => [name, record])),
    applyStep: (step, gate, context) => applier.applyStep(step, gate, context),
    prune: (deletions, context) => applier.prune(deletions, context),
  });
}
