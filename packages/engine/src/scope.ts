import {
  keepSteps,
  type Ledger,
  type ResourceRecord,
  type RuntimePlan,
  type Spec,
  type StepOptions,
} from "@fairlead/model";

/** The part of a target that a release may touch. The rest of its spec is stored as it was, and never looked at. */
export interface Scope {
  hasStep(name: string): boolean;
  has(resource: Pick<ResourceRecord, "id" | "step" | "context">): boolean;
}

/** What a runtime and the guards are shown of a goal's spec: its scope, under the run's own options. */
export function narrowSpec(spec: Spec, scope: Scope | undefined, options: StepOptions | undefined): Spec {
  if (!scope && !options) return spec;
  const steps = keepSteps(spec.steps, ({ name }) => scope?.hasStep(name) ?? true);
  return {
    ...spec,
    options: { ...spec.options, ...options },
    steps: steps.map((step) => ({ ...step, options: { ...step.options, ...options } })),
    resources: spec.resources.filter((resource) => scope?.has(resource) ?? true),
  };
}

function partOf(ledger: Ledger, scope: Scope, inside: boolean): Pick<Ledger, "resources" | "steps"> {
  return {
    resources: ledger.resources.filter((record) => scope.has(record) === inside),
    steps: Object.fromEntries(Object.entries(ledger.steps).filter(([name]) => scope.hasStep(name) === inside)),
  };
}

export function narrowLedger(ledger: Ledger, scope: Scope | undefined): Ledger {
  return scope ? { ...ledger, ...partOf(ledger, scope, true) } : ledger;
}

/** A plan of the narrowed `spec` as a plan of the whole target. `ledger` is the whole one. */
export function widenPlan(plan: RuntimePlan, spec: Spec, ledger: Ledger, scope: Scope | undefined): RuntimePlan {
  const outside = scope && partOf(ledger, scope, false);
  return {
    ...plan,
    records: [...plan.records, ...(outside?.resources ?? [])],
    steps: { ...outside?.steps, ...plan.steps },
    async applyStep({ name }, gate, context) {
      const step = spec.steps.find((narrowed) => narrowed.name === name);
      return step ? plan.applyStep(step, gate, context) : true;
    },
  };
}
