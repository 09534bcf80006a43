import { EMPTY_SPEC, type History, type Scope } from "@fairlead/engine";
import {
  fail,
  hasTag,
  isInFolder,
  keepSteps,
  locatedIdentity,
  type Problem,
  parseId,
  problem,
  type Spec,
  type Step,
} from "@fairlead/model";
import { PREVIEW_STEP } from "./preview.ts";
import type { StepSelection } from "./request.ts";

type Described = Pick<Step, "name" | "tags" | "deploymentDir">;

const MATCHERS = {
  includeTags: hasTag,
  excludeTags: hasTag,
  includeDeploymentDirs: isInFolder,
  excludeDeploymentDirs: isInFolder,
} satisfies Record<keyof StepSelection, (step: Described, value: string) => boolean>;
const FIELDS = Object.keys(MATCHERS) as (keyof StepSelection)[];
/** Deleting one could take objects of unselected steps along, so that is left to a run with no selection. */
const CONTAINER_KINDS = ["Namespace", "CustomResourceDefinition"];

export function selectsSteps(selection: StepSelection): boolean {
  return FIELDS.some((field) => selection[field]?.length);
}

function isSelected(step: Described, selection: StepSelection): boolean {
  // A preview must own its namespace, since it refuses one that was made as any target's is.
  if (step.name === PREVIEW_STEP) return true;
  const hits = (...fields: (keyof StepSelection)[]): boolean[] =>
    fields.flatMap((field) => (selection[field] ?? []).map((value) => MATCHERS[field](step, value)));
  const included = hits("includeTags", "includeDeploymentDirs");
  return (
    (included.length === 0 || included.includes(true)) && !hits("excludeTags", "excludeDeploymentDirs").includes(true)
  );
}

/** A misspelt name would deploy nothing, or just what was to be left out. */
export function unmatchedSelectors(selection: StepSelection, steps: Described[]): Problem[] {
  return FIELDS.flatMap((field) =>
    (selection[field] ?? [])
      .filter((value) => !steps.some((step) => MATCHERS[field](step, value)))
      .map((value) => problem("unknown-selector", `${field} has ${JSON.stringify(value)}, which matches no step.`)),
  );
}

export function selectedPart(spec: Spec, selection: StepSelection): Spec {
  if (!selectsSteps(selection)) return spec;
  const steps = keepSteps(spec.steps, (step) => isSelected(step, selection));
  return { ...spec, steps, resources: spec.resources.filter(({ step }) => steps.some(({ name }) => name === step)) };
}

export async function lastSpec(history: History): Promise<Spec> {
  return history.latest ? history.specOf(history.latest.revision) : EMPTY_SPEC;
}

/**
 * The selected steps as rendered and the others as last released. That is what the cluster will hold, so it is what
 * drift checks and rollbacks must go by.
 */
export async function withSelected(
  rendered: Spec,
  history: History,
  selection: StepSelection,
): Promise<{ spec: Spec; scope: Scope }> {
  const stored = await lastSpec(history);
  const known = new Map([...stored.steps, ...rendered.steps].map((step) => [step.name, step]));
  const selected = (name: string): boolean => isSelected(known.get(name) ?? { name }, selection);
  const [open] = Object.entries(history.ledger.steps).find(([name, { attempt }]) => attempt && !selected(name)) ?? [];
  if (open) {
    fail("unfinished", `The last release did not finish the step ${open}. Select that step too, or roll back.`);
  }
  const stepNow = new Map(rendered.resources.map((resource) => [locatedIdentity(resource), resource.step]));
  const has: Scope["has"] = (record) => {
    const { id, step } = record;
    const now = stepNow.get(locatedIdentity(record));
    return now === undefined ? selected(step) && !CONTAINER_KINDS.includes(parseId(id).kind) : selected(now);
  };
  const kept = stored.resources.filter((resource) => !has(resource));
  const fresh = rendered.steps.filter(({ name }) => selected(name));
  const old = stored.steps.filter(
    ({ name }) =>
      !fresh.some((step) => step.name === name) && (!selected(name) || kept.some(({ step }) => step === name)),
  );
  const present = new Map([...fresh, ...old].map((step) => [step.name, step]));
  // The order is the rendered one throughout, since old and new edges together could make a cycle.
  const ordered = keepSteps(rendered.steps, ({ name }) => present.has(name));
  const steps = [
    ...ordered.map(({ name, dependsOn }) => ({ ...(present.get(name) as Step), dependsOn })),
    ...old
      .filter(({ name }) => !ordered.some((step) => step.name === name))
      .map((step) => ({ ...step, dependsOn: [] })),
  ];
  return {
    spec: { ...rendered, steps, resources: [...rendered.resources.filter(has), ...kept] },
    scope: { hasStep: selected, has },
  };
}
