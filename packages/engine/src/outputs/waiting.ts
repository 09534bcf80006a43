import {
  type ApplyContext,
  depthsOf,
  FairleadError,
  fail,
  KNOWN_AFTER_APPLY,
  type Ledger,
  leavesOf,
  locatedId,
  locatedIdentity,
  type PlanInput,
  type PlannedChange,
  type Problem,
  problem,
  type Resource,
  type ResourceRecord,
  type RuntimePlan,
  type Spec,
  type Step,
  type StepRecord,
  withValues,
} from "@fairlead/model";
import type { Binding } from "../job.ts";
import { followSpec, laneOf } from "../lanes/split.ts";
import { type Resolved, referencesIn } from "../references.ts";
import type { SecretPlaces } from "../secret-places.ts";
import { referencesFor } from "./resolver.ts";

/** What refuses the changes of a second plan. `unlisted` are those of them that the first did not announce. */
export type LateJudge = (changes: PlannedChange[], unlisted: PlannedChange[]) => Promise<Problem[]>;

function withUnknowns(resource: Resource, references: string[]): Resource {
  const replaced = (text: string): string =>
    references.reduce((all, one) => all.replaceAll(one, KNOWN_AFTER_APPLY), text);
  const encoded = referencesIn(resource).filter(({ encoded, reference }) => encoded && references.includes(reference));
  const edits = [
    ...leavesOf(resource.attributes, (leaf) => typeof leaf === "string" && replaced(leaf) !== leaf).map(
      ({ path, leaf }) => ({ path, value: replaced(String(leaf)) }),
    ),
    ...encoded.map(({ path }) => ({ path, value: Buffer.from(KNOWN_AFTER_APPLY).toString("base64") })),
  ];
  return { ...resource, attributes: withValues(resource.attributes, edits) };
}

function isRemoval({ action }: PlannedChange): boolean {
  return action === "delete" || action === "orphan";
}

/** Plans a spec in which some resources use outputs that are not known yet. Their steps are planned again when due. */
export class WaitingPlanner {
  readonly #binding: Binding;
  /** Its spec is as written. */
  readonly #input: PlanInput;
  readonly #secrets: SecretPlaces;
  readonly #pending: Resolved["pending"];
  readonly #ledger: Ledger;
  /** The steps that have not been planned again yet. */
  readonly #waiting: Set<string>;

  constructor(binding: Binding, input: PlanInput, secrets: SecretPlaces, pending: Resolved["pending"]) {
    this.#binding = binding;
    this.#input = input;
    this.#secrets = secrets;
    this.#pending = pending;
    this.#ledger = followSpec(input.ledger, input.spec, binding.clusterOf);
    this.#waiting = new Set(input.spec.resources.filter((one) => pending.has(locatedId(one))).map(({ step }) => step));
  }

  async plan(spec: Spec, judge: LateJudge): Promise<RuntimePlan> {
    const withheld = this.#withheldOf(this.#input.spec);
    const [first, [past]] = await Promise.all([this.#planKnown(spec), this.#input.pastSpecs()]);
    const changes = [...first.changes, ...withheld.map((resource) => this.#uncheckedChange(resource, past))];
    const records = withheld.flatMap((resource): ResourceRecord[] => {
      const { id, type, step } = resource;
      const own = this.#recordsOf(resource);
      if (type === "Terraform") return own;
      return [
        { ...own[0], ...laneOf(resource), id, type, step, fingerprint: undefined, stamp: undefined, orphan: undefined },
      ];
    });
    const waiting = spec.steps.filter(({ name }) => this.#waiting.has(name));
    return {
      ...first,
      changes,
      records: [...first.records, ...records],
      steps: {
        ...first.steps,
        ...Object.fromEntries(waiting.map((step) => [step.name, this.#stepRecord(step, first)])),
      },
      applyStep: (step, gate, context) =>
        this.#waiting.has(step.name)
          ? this.#applyAfresh(step, gate, { listed: changes, judge }, context)
          : first.applyStep(step, gate, context),
    };
  }

  #withheldOf({ resources }: Spec, waiting = this.#waiting): Resource[] {
    return resources.filter((resource) => waiting.has(resource.step) && this.#pending.has(locatedId(resource)));
  }

  /** A configuration stands for all that its step has made. */
  #recordsOf(resource: Resource): ResourceRecord[] {
    return this.#ledger.resources.filter((record) =>
      resource.type === "Terraform"
        ? record.type === resource.type && record.step === resource.step
        : locatedIdentity(record) === locatedIdentity(resource),
    );
  }

  /** What is withheld leaves the ledger too, or it would be taken for deleted. */
  #planKnown(spec: Spec, waiting = this.#waiting): Promise<RuntimePlan> {
    const withheld = this.#withheldOf(spec, waiting);
    const hidden = new Set([...withheld, ...withheld.flatMap((resource) => this.#recordsOf(resource))]);
    return this.#binding.runtime.plan({
      ...this.#input,
      spec: { ...spec, resources: spec.resources.filter((resource) => !hidden.has(resource)) },
      ledger: { ...this.#ledger, resources: this.#ledger.resources.filter((record) => !hidden.has(record)) },
      withheld,
    });
  }

  #uncheckedChange(resource: Resource, past: Spec | undefined): PlannedChange {
    const { id, step, context, type } = resource;
    const references = [...new Set(this.#pending.get(locatedId(resource)))];
    const exists = this.#recordsOf(resource).some(({ uid }) => uid !== undefined || type === "Terraform");
    const before = exists
      ? (past?.resources.filter((old) => locatedIdentity(old) === locatedIdentity(resource)) ?? [])
      : [];
    const { steps } = this.#input.spec;
    const [change = { id, step, action: "update", ...(context && { context }) }] = this.#binding.runtime.compare(
      { steps, resources: before },
      { steps, resources: [withUnknowns(resource, references)] },
    );
    const isRerun =
      change.action === "update" &&
      id.startsWith("batch/v1:Job:") &&
      steps.some(({ name, options }) => name === step && options.forceReplaceOnError);
    return {
      ...change,
      // A merge refuses a replacement that no plan showed.
      ...(isRerun && { action: "replace", reason: "a Job's Pod template cannot be changed" }),
      unchecked: `${references.join(", ")} ${references.length > 1 ? "are" : "is"} known after apply`,
    };
  }

  #stepRecord(step: Step, first: RuntimePlan): StepRecord {
    const { name } = step;
    const past = this.#ledger.steps[name];
    const attempt = first.steps[name]?.attempt ?? past?.attempt ?? { id: name, install: !past, hooksDone: [] };
    return { ...laneOf(step), depth: depthsOf(this.#input.spec.steps)(name), digest: "", attempt };
  }

  /** `listed` is brought up to date in place, so that the result shows what was really written. */
  async #applyAfresh(
    step: Step,
    gate: boolean,
    { listed, judge }: { listed: PlannedChange[]; judge: LateJudge },
    context: ApplyContext,
  ): Promise<boolean> {
    const others = new Set([...this.#waiting].filter((name) => name !== step.name));
    const { spec, sites, pending } = await referencesFor(this.#binding, this.#input, new Set(this.#waiting)).resolve(
      this.#input.spec,
    );
    const unmet = spec.resources.find((resource) => resource.step === step.name && pending.has(locatedId(resource)));
    if (unmet) fail("unknown-output", `${unmet.id} uses an output that is still not known. Run again.`, unmet);
    this.#secrets.learn(spec, sites);
    for (const resource of spec.resources) this.#binding.runtime.learnSecrets(resource, this.#input.masker);
    const plan = await this.#planKnown(this.#secrets.keyed(spec), others);

    const ids = new Set(
      [...spec.resources, ...plan.records].filter((one) => one.step === step.name).map(({ id }) => id),
    );
    const shown = new Set(listed.filter(isRemoval).map(locatedId));
    const own = plan.changes.filter(
      (change) => change.step === step.name && !(isRemoval(change) && shown.has(locatedId(change))),
    );
    for (const change of own) this.#secrets.mark(change);
    const unlisted = own.filter((change) => !listed.some((first) => announces(first, change, step)));
    const errors = [
      ...(await judge(own, unlisted)),
      ...plan.errors.filter(({ id }) => !id || ids.has(id)),
      ...unlisted.flatMap((change) => unseen(change, step)),
    ];
    if (errors.length > 0) throw new FairleadError(errors);

    listed.splice(
      0,
      listed.length,
      ...listed.filter((change) => change.step !== step.name || isRemoval(change)),
      ...own,
    );
    for (const warning of plan.warnings) if (warning.id ? ids.has(warning.id) : step.type) context.warn(warning);
    for (const record of plan.records)
      if (record.step === step.name && !shown.has(locatedId(record))) context.record(record);
    await context.restate(step.name, plan.steps[step.name] as StepRecord);
    const done = (change: PlannedChange): void =>
      context.done(
        listed.find((other) => locatedId(other) === locatedId(change) && other.reason === change.reason) ?? change,
      );
    const applied = await plan.applyStep(step, gate, { ...context, done });
    this.#waiting.delete(step.name);
    return applied;
  }
}

/** A Helm release or a Terraform configuration waits as a whole, so its entry stands for all that it writes. */
function announces(first: PlannedChange, second: PlannedChange, step: Step): boolean {
  const same = locatedId(first) === locatedId(second);
  if (second.action === "replace" || second.action === "delete") return same && first.action === second.action;
  return same || (step.type !== undefined && first.step === step.name);
}

/** Nobody has seen or approved what only the second plan finds. */
function unseen({ id, action, takesData }: PlannedChange, { options }: Step): Problem[] {
  const isGuarded = action === "delete" || (action === "replace" && (takesData || !options.forceReplaceOnError));
  const message = `Now that its outputs are known, the apply would ${action} ${id}. Plan again to see and approve that.`;
  return isGuarded ? [problem("unplanned-removal", message, { id })] : [];
}
