import {
  type ApplyContext,
  configurationId,
  digest,
  fail,
  groupBy,
  type Masker,
  memo,
  type Outputs,
  type PlanInput,
  type Problem,
  parseId,
  problem,
  type ResourceHealth,
  type RuntimePlan,
  type Spec,
  type StepRecord,
  stringifyJson,
  type TerraformConfiguration,
  terraformId,
} from "@fairlead/model";
import { applyPlan } from "./apply.ts";
import { compareConfigurations } from "./configuration.ts";
import { readLastApplied, writeLastApplied } from "./last-applied.ts";
import { withoutIndexes } from "./links.ts";
import { Module } from "./module.ts";
import type { TerraformHost } from "./runtime.ts";
import type { State } from "./state.ts";
import { planStep, type StepPlan, spareOrphans } from "./step-plan.ts";
import { blobName, readStored, recover } from "./stored.ts";

export { startAhead } from "./ahead.ts";

const UNTRUSTED = "Terraform is not run for an untrusted checkout";

/** A step that left the spec is destroyed with the configuration that was last applied. */
function planOf(step: string, host: TerraformHost, input: PlanInput): Promise<StepPlan | undefined> {
  return memo(input.memory, configurationId(step), async () => {
    const resource = input.spec.resources.find((candidate) => candidate.step === step);
    const configuration = resource?.attributes ?? (await readLastApplied(step, input));
    // It is stored before the program first writes, so without it there is nothing to destroy.
    if (!configuration) return undefined;
    const subject = { step, configuration: configuration as TerraformConfiguration, removed: !resource };
    let plan: StepPlan | undefined;
    try {
      plan = await planStep(subject, host, input);
      return plan;
    } finally {
      // A change, a warning or an error may quote a secret that a variable once had.
      if (resource && (!plan || plan.changes.size + plan.warnings.length > 0)) await readLastApplied(step, input);
    }
  }) as Promise<StepPlan | undefined>;
}

/** The state as it stands, with no plan made. */
async function inspect(
  step: string,
  host: TerraformHost,
  { backend, masker, signal }: Pick<PlanInput, "backend" | "masker" | "signal">,
): Promise<{ state: State; running: boolean }> {
  const stored = await readStored(step, backend);
  let { state } = recover(stored);
  if (stored.ownBackend || state.isEncrypted) {
    if (host.untrusted) fail("untrusted", `${UNTRUSTED}, such as a fork.`);
    const configuration = (await readLastApplied(step, { backend, masker })) as TerraformConfiguration;
    state = await new Module(step, configuration, host, { alwaysInit: true }).open(stored, state, true, signal);
  }
  return { state: state.learnSecrets(masker), running: stored.running !== undefined };
}

/** A step that this plan does not apply has the outputs of its state. */
export async function outputsOf(step: string, host: TerraformHost, input: PlanInput): Promise<Outputs | undefined> {
  if (host.untrusted) return undefined;
  if (input.spec.resources.length > 0) return (await planOf(step, host, input))?.outputs;
  return memo(
    input.memory,
    blobName(step, "state"),
    async () => (await inspect(step, host, input)).state.outputs,
  ) as Promise<Outputs>;
}

async function planUntrusted({ purpose, pastSpecs, spec, ledger }: PlanInput): Promise<RuntimePlan> {
  const refuse = (): never => fail("untrusted", `${UNTRUSTED}, such as a fork.`);
  if (purpose === "apply") refuse();
  const [past = { steps: [], resources: [] }] = await pastSpecs();
  const waiting = new Set(
    spec.steps.map(({ name }) => name).filter((name) => !spec.resources.some(({ step }) => step === name)),
  );
  const before = { ...past, resources: past.resources.filter(({ step }) => !waiting.has(step)) };
  const changes = compareConfigurations(before, spec, UNTRUSTED);
  for (const { id, step } of spec.resources) {
    if (!changes.some((change) => change.id === id)) changes.push({ id, step, action: "update", unchecked: UNTRUSTED });
  }
  return {
    changes,
    errors: [],
    warnings: [],
    records: ledger.resources,
    steps: ledger.steps,
    applyStep: refuse,
    prune: refuse,
  };
}

/** Under a new name, a step would make its resources again, or share them with the old one that is to destroy them. */
function renamings(plans: StepPlan[], known: Set<string>): Problem[] {
  const addresses = ({ records }: StepPlan): string[] => records.map(({ id }) => parseId(id).name);
  const added = plans.filter(({ step }) => !known.has(step));
  return plans.flatMap((old) => {
    const held = new Set(old.removed ? addresses(old) : []);
    const heir = added.find(
      (plan) => plan.configuration.path === old.configuration.path && addresses(plan).some((one) => held.has(one)),
    );
    const remedy = `Name it ${old.step} again or, to make its resources anew, destroy that step in an apply of its own first.`;
    const message = `The step ${heir?.step} has the resources of ${old.step}, but a state stays with its step's name. ${remedy}`;
    return heir ? problem("terraform-renamed", message) : [];
  });
}

/** A step of the spec that has no resource waits for an output, and is left alone. */
export async function planLane(host: TerraformHost, input: PlanInput): Promise<RuntimePlan> {
  if (host.untrusted) return planUntrusted(input);
  const { spec, ledger, purpose, signal } = input;
  const known = new Set([...ledger.resources.map(({ step }) => step), ...Object.keys(ledger.steps)]);
  const removed =
    purpose === "drift" ? [] : [...known].filter((name) => !spec.steps.some((step) => step.name === name));
  const planning = [...spec.resources.map(({ step }) => step), ...removed].map((step) => planOf(step, host, input));
  await Promise.allSettled(planning);
  const plans = (await Promise.all(planning)).filter((plan) => plan !== undefined);
  const depthOf = ({ step }: StepPlan): number => ledger.steps[step]?.depth ?? 0;

  const stepRecord = (plan: StepPlan): StepRecord => {
    const { path, files } = plan.configuration;
    const writes = [...plan.changes.keys()].some(({ action }) => action !== "delete");
    // Variables may be secrets, so they stay out of the digest.
    const record = { depth: depthOf(plan), digest: digest(stringifyJson([path, files])) };
    return writes ? { ...record, attempt: { id: plan.step, install: false, hooksDone: [] } } : record;
  };
  const destroy = async (plan: StepPlan, context: ApplyContext): Promise<void> => {
    await context.turn?.(depthOf(plan));
    await applyPlan(plan, input, context);
    if ([...plan.changes.keys()].some(({ action, keep }) => action === "orphan" && !keep)) return;
    for (const part of ["state", "configuration"] as const) await context.blobs.deleteBlob(blobName(plan.step, part));
  };
  const staying = plans.filter((plan) => !plan.removed || plan.changes.size > 0);
  return {
    changes: plans.flatMap(({ changes }) => [...changes.keys()]),
    errors: [...plans.flatMap(({ errors }) => errors), ...renamings(plans, known)],
    warnings: plans.flatMap(({ warnings }) => warnings),
    records: plans.flatMap(({ records }) => records),
    steps: Object.fromEntries(staying.map((plan) => [plan.step, stepRecord(plan)])),
    afterGuards: async () => (await Promise.all(plans.map((plan) => spareOrphans(plan, signal)))).flat(),
    // A destroy must go by an edit that changed no resource, such as one to `prevent_destroy`.
    refresh: (blobs) => Promise.all(plans.map((plan) => !plan.removed && writeLastApplied(plan, input, blobs))),
    async applyStep({ name }, _gate, context) {
      await applyPlan(plans.find(({ step }) => step === name) as StepPlan, input, context);
      return true;
    },
    async prune(_deletions, context) {
      const leaving = plans.filter((plan) => plan.removed).sort((one, other) => depthOf(other) - depthOf(one));
      for (const plan of leaving) await destroy(plan, context);
    },
  };
}

/** By the state alone: a resource is ready once its creation has finished. */
export async function reportHealth(
  host: TerraformHost,
  spec: Spec,
  masker: Masker,
  signal: AbortSignal,
): Promise<ResourceHealth[]> {
  const reports = spec.resources.map(async (resource): Promise<ResourceHealth[]> => {
    const { id, step } = resource;
    const { state, running } = await inspect(step, host, { backend: host.backend(), masker, signal });
    const unindexed = groupBy(state.instances, ({ address }) => withoutIndexes(address));
    const instances = state.instances.map(
      ({ type, address, tainted, id: cloudId, dependencies }): ResourceHealth => ({
        id: terraformId(step, type, address),
        ...(typeof cloudId === "string" && { cloudId: masker.text(cloudId) }),
        dependsOn: dependencies
          .flatMap((name) => unindexed.get(name) ?? [])
          .map((other) => terraformId(step, other.type, other.address)),
        ...(tainted ? { state: "failed", message: "its creation did not finish" } : { state: "ready" }),
      }),
    );
    return running ? [{ id, state: "progressing", message: "its apply has not finished" }, ...instances] : instances;
  });
  return (await Promise.all(reports)).flat();
}
