import type { Cluster } from "@fairlead/kube";
import {
  groupBy,
  type HelmLocation,
  identityOf,
  type PlanInput,
  parseId,
  problem,
  type ResourceRecord,
  type RuntimePlan,
} from "@fairlead/model";
import { ObjectPlanner, TARGET_STEP } from "../kubernetes/plan/objects.ts";
import { keepNeededContainers } from "../kubernetes/plan/removals.ts";
import { hookRecords } from "../kubernetes/plan/steps.ts";
import { Survey } from "../kubernetes/plan/survey.ts";
import { refuseShared } from "../kubernetes/plan/target.ts";
import { foresee } from "../kubernetes/predict/foresee.ts";
import { problemsAbout } from "../kubernetes/refusal.ts";
import { traced } from "../kubernetes/trace/traced.ts";
import { Applier } from "./apply.ts";
import { plannedSpec } from "./foundations.ts";
import { findHelmRemoval, findStrays, planLeaving, wantedBy } from "./leaving.ts";
import { withHelmMarks } from "./marks.ts";
import { planRelease } from "./plan-step.ts";
import { Helm } from "./program.ts";
import { prune } from "./prune.ts";
import { Release } from "./release.ts";
import { locationOf } from "./storage.ts";
import { previewHelmUpdate } from "./update.ts";

/** Like a hook, a release is left out wherever a target's resources are counted. */
function recordOf({ storage, step }: Release): ResourceRecord {
  return { id: storage.id, type: "Helm", step: step.name, hook: true };
}

function refuseTwins(releases: Release[], survey: Survey): void {
  for (const [id, twins] of groupBy(releases, ({ storage }) => storage.id)) {
    if (twins.length === 1) continue;
    const steps = twins.map(({ step }) => step.name).join(" and ");
    survey.errors.push(problem("duplicate-resource", `The steps ${steps} name one Helm release. Rename one.`, { id }));
  }
}

/** Plans objects as the Kubernetes runtime does, with Helm's requests in its dry-runs, and then what Helm is to do. */
export async function planReleases(cluster: Cluster, given: PlanInput): Promise<RuntimePlan> {
  const { ledger, purpose, signal, target } = given;
  const { spec, unowned } = await plannedSpec(cluster, given);
  const survey = new Survey(cluster, {
    ...given,
    spec,
    // A whole object sent in place of a patch can change one that has not moved.
    full: given.full || spec.steps.some(({ helmRelease }) => helmRelease?.options.forceUpdate),
    pastSpecs: async () => (await given.pastSpecs()).map(withHelmMarks),
  });
  const helm = new Helm(cluster, target.client, signal);
  const releases = given.spec.steps.map((step) => new Release(step, survey, helm));
  survey.previewUpdate = (request) =>
    previewHelmUpdate(request, releases.find(({ step }) => step.name === request.item.step.name) as Release);
  const planner = new ObjectPlanner(survey);
  // Every dry-run waits for this, and whoever needs it reports its failure.
  if (releases.some(({ step }) => planner.stepChanged(step.name))) helm.major().catch(() => {});
  refuseShared(survey);
  refuseTwins(releases, survey);
  const each = async <One extends { id: string }, Found>(
    all: One[],
    work: (one: One) => Promise<Found | undefined>,
  ): Promise<Found[]> => {
    const report = (one: One) => (error: unknown) => {
      signal.throwIfAborted();
      survey.errors.push(...problemsAbout(error, one));
      return undefined;
    };
    const found = await Promise.all(all.map((one) => work(one).catch(report(one))));
    return found.filter((result) => result !== undefined);
  };

  const named = releases.map((release) => ({ id: release.storage.id, release }));
  const isCurrent = ({ id }: ResourceRecord): boolean =>
    planner.has(id) || unowned.has(identityOf(id)) || named.some((other) => other.id === id);
  const dropped = purpose === "drift" ? [] : ledger.resources.filter((record) => !isCurrent(record));
  const [droppedObjects, droppedReleases] = [
    dropped.filter(({ id }) => !locationOf(id)),
    dropped.filter(({ id }) => locationOf(id)),
  ];
  for (const { id } of droppedObjects) survey.live.expect(parseId(id), true);
  const isWanted = wantedBy(survey);
  const [planned, recorded, strays] = await Promise.all([
    planner.planAll(),
    each(droppedObjects, (record) => findHelmRemoval(record, survey)),
    each(named, ({ release }) => findStrays(release, (id) => isWanted(id) || unowned.has(identityOf(id)))),
    // A release that stopped halfway leaves secrets in the cluster that only its spec knows to be secrets.
    ledger.releases.length > 0 && ledger.releases.at(-1)?.phase !== "succeeded" && survey.past(),
  ]);
  // One object can be served under two API groups. Its old id must not delete it.
  const standing = new Set(planned.map(({ live }) => live?.metadata.uid));
  const removals = [...recorded, ...strays.flat()].filter(({ live }) => !standing.has(live.metadata.uid));
  const [steps, found, helmReleases] = await Promise.all([
    each(named, ({ release }) => planRelease(release, planned, removals, planner)),
    each(droppedReleases, (record) => planLeaving(record, locationOf(record.id) as HelmLocation, removals, survey)),
    each(named, async ({ release }) => release.describe(await release.history())),
    keepNeededContainers(removals, planner.items, survey),
    foresee(planned, removals, survey),
  ]);

  const leaving = found.filter(({ handedOver }) => handedOver || spec.options?.prune !== false);
  const foundations = planned.filter(({ item, change }) => item.step === TARGET_STEP && change);
  const outcomes = steps.flatMap((step) => step.outcomes);
  const hookChanges = steps.flatMap(({ hookRuns }) =>
    hookRuns.flatMap(({ hooks }) => hooks.map(({ change }) => change)),
  );
  const records = [
    ...outcomes.flatMap(({ record }) => record ?? []),
    ...steps.flatMap((step) => hookRecords(step, survey)),
    ...releases.map(recordOf),
    ...[...removals, ...found].map(({ record }) => record),
  ];
  const pastSteps = Object.entries(ledger.steps).filter(([name]) =>
    records.some(({ step, orphan }) => step === name && !orphan),
  );
  const applier = new Applier(survey, steps, foundations);
  return traced(survey, steps, removals, {
    changes: [
      ...[...foundations, ...outcomes, ...removals, ...steps, ...leaving].flatMap(({ change }) => change ?? []),
      ...new Set(hookChanges),
      ...leaving.flatMap(({ hooks }) => hooks.map(({ change }) => change)),
    ],
    errors: survey.errors,
    // The release is taken over, not left behind.
    warnings: survey.warnings.filter(({ code }) => code !== "helm-release-stays"),
    records,
    steps: Object.fromEntries([...pastSteps, ...steps.map(({ name, record }) => [name, record])]),
    helmReleases,
    rereadHelmReleases: () =>
      Promise.all(releases.map(async (release) => release.describe(await release.storage.history(signal)))),
    applyStep: (step, gate, context) => applier.applyStep(step, gate, context),
    prune: (deletions, context) => {
      const approved = new Set(deletions);
      return prune(
        { removals: removals.filter(({ change }) => change && approved.has(change)), leaving, survey, helm },
        context,
      );
    },
  });
}

export { readReleases } from "./read-ahead.ts";
