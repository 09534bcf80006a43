import {
  digest,
  FairleadError,
  type Ledger,
  locatedId,
  type Neighbours,
  type PlanInput,
  type PlannedChange,
  type Problem,
  type ResourceRecord,
  type RuntimePlan,
  type Spec,
  stringifyJson,
} from "@fairlead/model";
import type { Goal } from "./goal.ts";
import { guard } from "./guards.ts";
import type { History } from "./history.ts";
import type { Binding, Settings } from "./job.ts";
import { orderedByOutputs } from "./outputs/order.ts";
import { referencesFor } from "./outputs/resolver.ts";
import { type LateJudge, WaitingPlanner } from "./outputs/waiting.ts";
import { defer, makesCluster, orderedByCluster, REPLACED, withoutCluster } from "./own-cluster.ts";
import { present } from "./present.ts";
import { type References, referencesIn } from "./references.ts";
import { refuseForeign } from "./repository.ts";
import { narrowLedger, narrowSpec, widenPlan } from "./scope.ts";
import { seal } from "./seal.ts";
import { SecretPlaces } from "./secret-places.ts";

/** A runtime's plan once it has passed the guards. Not yet masked. */
export interface Plan {
  goal: Goal;
  history: History;
  runtime: RuntimePlan;
  secrets: SecretPlaces;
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
  const orphans = new Map(
    changes.filter(({ action }) => action === "orphan").map((change) => [locatedId(change), change]),
  );
  return records.flatMap((record) => {
    const change = orphans.get(locatedId(record));
    if (!change) return record;
    // Its runtime forgets it once it has left the state. Until then, only the record protects it.
    if (record.imported) return record;
    return change.keep ? [] : { ...record, orphan: true as const };
  });
}

/** The delete hooks of a step that has left the spec are run from here, so their references are resolved afresh. */
async function asApplied(
  past: Spec,
  { goal, history }: Pick<PlanRequest, "goal" | "history">,
  references: References,
  secrets: SecretPlaces,
): Promise<Spec> {
  const left = history.ledger.resources.filter(
    ({ hook, step }) => hook && !goal.spec.steps.some(({ name }) => name === step),
  );
  const hooks = past.resources.filter(({ id }) => left.some((record) => record.id === id));
  const { spec } = await references.resolve({ ...past, resources: hooks });
  const resolved = new Map(spec.resources.map((resource) => [locatedId(resource), resource]));
  return {
    ...past,
    resources: past.resources.map((resource) => secrets.restored(resolved.get(locatedId(resource)) ?? resource)),
  };
}

export async function makePlan(
  { binding, history, goal: written, purpose, neighbours }: PlanRequest,
  settings: Settings,
): Promise<Plan> {
  const { target, awaitsCluster: why } = binding;
  const { masker, signal, full } = settings;
  const whole = { ...written, spec: orderedByCluster(orderedByOutputs(written.spec), target.createsCluster) };
  const isGone = why !== undefined && written.operation === "destroy";
  const later = why && !isGone ? await defer(binding, whole, history, { why, masker }) : undefined;
  const goal: Goal = later ? { ...whole, scope: later.scope, deferred: true } : whole;
  const { operation, images, scope, inputsDigest } = goal;
  const { latest, unfinished } = history;
  const ledger = isGone ? withoutCluster(history.ledger) : history.ledger;
  refuseForeign(ledger, target, settings.repository);
  const inScope = narrowLedger(ledger, scope);
  const pastSpecs: PlanInput["pastSpecs"] = async () =>
    Promise.all((await history.pastSpecs()).map((past) => asApplied(past, { goal, history }, references, secrets)));
  const input: PlanInput = {
    target,
    operation,
    purpose,
    spec: narrowSpec(goal.spec, scope, settings.stepOptions),
    partial: scope !== undefined,
    memory: new Map(),
    backend: binding.backendOf(history.formerName ?? target),
    ledger: inScope,
    pastSpecs,
    neighbours,
    full,
    masker,
    signal,
  };
  const references = referencesFor(binding, input);
  const resolved = await references.resolve(input.spec);
  const secrets = new SecretPlaces(resolved.spec, resolved.sites, ledger.secrets, masker);
  const spec = secrets.keyed(resolved.spec);
  for (const resource of spec.resources) binding.runtime.learnSecrets(resource, masker);
  // No policy stands in the way of a rollback.
  const judged = operation === "apply" && purpose !== "drift";
  const judgeLate: LateJudge = async (found, unlisted) => {
    const reviewed = unlisted.length > 0 && !goal.sweeping;
    const verdicts = await Promise.all([
      judged ? settings.judge?.(target, found) : undefined,
      reviewed ? settings.review?.(present(target, { changes: unlisted }, masker)) : undefined,
    ]);
    return verdicts.flatMap((verdict) => verdict?.errors ?? []);
  };
  const planned = await (resolved.pending.size > 0
    ? new WaitingPlanner(binding, input, secrets, resolved.pending).plan(spec, judgeLate)
    : binding.runtime.plan({ ...input, spec }));

  const runtime = widenPlan(planned, spec, ledger, scope);
  const { changes, steps } = runtime;
  const isNew = makesCluster(changes, target);
  if (isNew && !why && purpose !== "drift") {
    const awaiting = { ...binding, awaitsCluster: REPLACED };
    return makePlan({ binding: awaiting, history, goal: written, purpose, neighbours }, settings);
  }
  for (const change of changes) secrets.mark(change);
  // With no change to the cluster, nothing says that it will be there afterwards.
  if (why && later && !changes.some(({ step }) => step === target.createsCluster?.[0])) {
    throw new FairleadError(why);
  }
  changes.push(...(later?.changes(isNew) ?? []));
  if (purpose !== "drift")
    await seal(changes, spec, {
      all: purpose === "apply" && settings.review !== undefined,
      masker,
      key: async () => ledger.sealKey ?? binding.sealKey(),
    });
  const approved = (id: string): boolean => settings.approves(target, id);
  const refusals = guard(changes, { spec, records: inScope.resources, approved, sweeping: goal.sweeping === true });
  const verdict = judged ? await settings.judge?.(target, changes) : undefined;
  const knownOrphans = new Set(ledger.resources.filter(({ orphan }) => orphan).map(locatedId));
  const starts = spec.resources.length > 0 && (latest === undefined || latest.operation === "destroy");
  const specDigest = digest(
    stringifyJson([
      goal.spec.options,
      goal.spec.steps,
      goal.spec.steps.map(({ name }) => steps[name]?.digest),
      ...goal.spec.resources.flatMap(({ type, attributes }) => (type === "Terraform" ? attributes : [])),
      ...goal.spec.resources.flatMap(referencesIn),
    ]),
  );
  const resources = withOrphans(runtime.records, changes);
  return {
    goal,
    history,
    runtime,
    secrets,
    changes,
    errors: [...runtime.errors, ...((await runtime.afterGuards?.()) ?? []), ...refusals, ...(verdict?.errors ?? [])],
    warnings: [
      ...goal.warnings,
      ...(later?.warnings ?? []),
      ...runtime.warnings,
      ...secrets.exposedBy(changes),
      ...(verdict?.warnings ?? []),
    ],
    intent: {
      ...ledger,
      resources,
      steps,
      specDigest,
      inputsDigest,
      repository: settings.repository ?? ledger.repository,
      images,
      secrets: secrets.toStore(resources, false),
    },
    isRelease:
      operation === "rollback" ||
      unfinished !== undefined ||
      starts ||
      changes.some((change) => change.action !== "orphan" || !knownOrphans.has(locatedId(change))),
  };
}
