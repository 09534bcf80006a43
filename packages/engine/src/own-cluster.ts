import {
  fail,
  type Lane,
  type Ledger,
  type Masker,
  type Outputs,
  type PlannedChange,
  type Problem,
  parseId,
  problem,
  type Spec,
  type Step,
  type Target,
} from "@fairlead/model";
import { compareRenderings } from "./compare.ts";
import { EMPTY_SPEC, type Goal } from "./goal.ts";
import type { History } from "./history.ts";
import type { Binding, Job, Settings } from "./job.ts";
import { Neighbourhood } from "./neighbours.ts";
import type { Scope } from "./scope.ts";

// A target that creates its cluster is planned without it for as long as that is not there.

function isInside({ type, context }: Lane): boolean {
  return type !== "Terraform" && context === undefined;
}

/** The named steps, and all that they wait for. */
function withEarlier(names: string[], steps: Step[]): Set<string> {
  const found = new Set(names);
  for (const name of found) {
    for (const earlier of steps.find((step) => step.name === name)?.dependsOn ?? []) found.add(earlier);
  }
  return found;
}

/** What is in the cluster comes after the cluster and its nodes, and so goes before them. */
export function orderedByCluster(spec: Spec, makers: string[] = []): Spec {
  const present = makers.filter((name) => spec.steps.some((step) => step.name === name));
  if (present.length === 0) return spec;
  const needed = withEarlier(present, spec.steps);
  const steps = spec.steps.map((step): Step => {
    // A step that some nodes wait for cannot wait for them.
    const earlier = needed.has(step.name) ? present.slice(0, 1) : present;
    return isInside(step) ? { ...step, dependsOn: [...new Set([...step.dependsOn, ...earlier])] } : step;
  });
  const early = spec.steps.find(
    (step) => isInside(step) && withEarlier(present.slice(0, 1), spec.steps).has(step.name),
  );
  if (early) fail("cycle", `The cluster waits for the step ${early.name}, which runs in it. Remove that dependsOn.`);
  return { ...spec, steps };
}

/** The outputs that a Terraform step has in its state. Undefined before the target's first release. */
export async function storedOutputs(
  job: Job,
  step: string,
  { masker, signal }: Settings,
): Promise<Outputs | undefined> {
  const { target, runtime } = job;
  const history = await job.history;
  if (!history.latest) return undefined;
  return runtime.outputsOf?.(step, {
    ...{
      target,
      operation: "apply",
      purpose: "plan",
      spec: EMPTY_SPEC,
      memory: new Map(),
      full: false,
      masker,
      signal,
    },
    backend: job.backendOf(history.formerName ?? target),
    ledger: history.ledger,
    pastSpecs: () => history.pastSpecs(),
    neighbours: new Neighbourhood([]).of(job, false),
  });
}

/** What a destroy has to do once the cluster is gone, and all that was in it. */
export function withoutCluster(ledger: Ledger): Ledger {
  const steps = Object.entries(ledger.steps).filter(([, record]) => !isInside(record));
  return { ...ledger, resources: ledger.resources.filter((one) => !isInside(one)), steps: Object.fromEntries(steps) };
}

export const REPLACED: Problem = problem(
  "cluster-replaced",
  "The target's cluster is replaced, with all that is in it.",
);

/** Whether the plan leaves the target with a new cluster, which is empty. */
export function makesCluster(changes: PlannedChange[], { createsCluster = [] }: Target): boolean {
  return changes.some(
    ({ id, step, action }) =>
      step === createsCluster[0] && parseId(id).kind === "aws_eks_cluster" && ["create", "replace"].includes(action),
  );
}

export interface Deferral {
  /** The goal's own, less the steps that wait. */
  scope: Scope;
  /** In a new cluster, all is made anew. */
  changes(isNew: boolean): PlannedChange[];
  warnings: Problem[];
}

/** Leaves the steps that need the cluster to a later release, and lists what they will do as far as that is known. */
export async function defer(
  { runtime }: Binding,
  { spec, scope }: Goal,
  history: History,
  { why, masker }: { why: Problem; masker: Masker },
): Promise<Deferral> {
  const { ledger } = history;
  const inside = [...spec.steps, ...ledger.resources.map((record) => ({ ...record, name: record.step }))];
  const waiting = new Set(inside.filter(isInside).map(({ name }) => name));
  for (const name of waiting) {
    for (const later of spec.steps) if (later.dependsOn.includes(name)) waiting.add(later.name);
  }
  const waitingPart = ({ steps, resources }: Spec): Spec => ({
    steps,
    resources: resources.filter((resource) => waiting.has(resource.step) && (scope?.has(resource) ?? true)),
  });
  const [past = EMPTY_SPEC] = ledger.resources.some(isInside) ? await history.pastSpecs() : [];
  const [before, after] = [waitingPart(past), waitingPart(spec)];
  for (const resource of [...before.resources, ...after.resources]) runtime.learnSecrets(resource, masker);
  const outside = { ...before, resources: before.resources.filter((resource) => !isInside(resource)) };
  const changes = (isNew: boolean): PlannedChange[] =>
    compareRenderings(runtime, isNew ? outside : before, after, masker)
      // Without the cluster, no guard can tell what a deletion takes along.
      .filter(({ action }) => action !== "delete")
      .map((change) => ({ ...change, unchecked: "it waits for the cluster" }));
  const names = spec.steps.flatMap(({ name }) => (waiting.has(name) ? name : []));
  const message = `${why.message} Once Terraform has run, the apply plans these steps against it, and applies them: ${names.join(", ")}.`;
  return {
    scope: {
      hasStep: (name) => !waiting.has(name) && (scope?.hasStep(name) ?? true),
      has: (resource) => !waiting.has(resource.step) && (scope?.has(resource) ?? true),
    },
    changes,
    warnings: names.length > 0 ? [problem("cluster-awaited", message)] : [],
  };
}
