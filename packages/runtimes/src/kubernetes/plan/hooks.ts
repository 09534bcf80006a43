import type { KubeObject } from "@fairlead/kube";
import { digest, type PlannedChange, type StepRecord } from "@fairlead/model";
import type { HookEvent, HookPhase } from "../hook.ts";
import { type Item, refOf } from "../item.ts";
import { tierOf } from "../kinds.ts";
import { visible } from "../visible.ts";
import { adoptedFrom } from "./adoption.ts";
import { probe } from "./create.ts";
import { changeOf } from "./outcome.ts";
import type { Survey } from "./survey.ts";
import { checkAgainstDefinition, type Pending, whyNotServed } from "./unchecked.ts";

/** The hooks of one step that run at one point of a release, in their order. */
export interface HookRun {
  step: string;
  phase: HookPhase;
  /** Equal for a later run that may take this one's work as its own. */
  token: string;
  hooks: { item: Item; change: PlannedChange }[];
  /** Set in place of `hooks` when a run that was cut short saw them through, and may have left their clean-up. */
  finished?: Item[];
}

export type Attempt = NonNullable<StepRecord["attempt"]>;

function inOrder(hooks: Item[], phase: HookPhase): Item[] {
  return hooks
    .filter(({ hook }) => hook?.phases.includes(phase))
    .toSorted(
      (one, other) =>
        (one.hook?.weight ?? 0) - (other.hook?.weight ?? 0) ||
        tierOf(one.object) - tierOf(other.object) ||
        (one.object.metadata.name < other.object.metadata.name ? -1 : 1),
    );
}

/** Hooks are created afresh, so they pass the gate as creations. */
async function checkHook(item: Item, pending: Pending, survey: Survey): Promise<string | undefined> {
  const address = await survey.addressOf(refOf(item.object));
  if (pending.definition) checkAgainstDefinition(item, survey);
  if (address?.type.apiVersion !== item.object.apiVersion) return whyNotServed(item, pending, survey);
  const [live] = await Promise.all([
    pending.namespace ? undefined : survey.live.read(address, true),
    pending.definition ? undefined : probe(item, address, pending.namespace, survey),
  ]);
  if (live) await adoptedFrom(item, live, survey);
  return pending.namespace ? "its namespace is created by this plan" : undefined;
}

async function planHook(item: Item, phases: HookPhase[], pending: Pending, survey: Survey): Promise<PlannedChange> {
  const [unchecked, previous] = await Promise.all([checkHook(item, pending, survey), survey.previous(item)]);
  const before = previous && visible(previous as KubeObject, previous);
  const sides = { before, after: visible(item.object, item.object) };
  return changeOf(item, "hook", { ...sides, reason: phases.join(", "), ...(unchecked && { unchecked }) });
}

export interface HookPlanInput {
  step: string;
  hooks: Item[];
  event: HookEvent;
  attempt: Attempt;
  stepDigest: string;
  lookAhead(item: Item): Promise<Pending>;
  /** Turns a failure into the plan's errors. */
  guarded<T>(item: Item, work: Promise<T>): Promise<T | undefined>;
}

/** The runs that this attempt at a step still needs. */
export async function planHookRuns(input: HookPlanInput, survey: Survey): Promise<HookRun[]> {
  const { step, hooks, event, attempt, stepDigest } = input;
  const all = (["pre", "post"] as const)
    .map((side) => {
      const phase: HookPhase = `${side}-${event}`;
      const items = inOrder(hooks, phase);
      // A pre-hook sees nothing of the new rendering but the other hooks, so other edits need no second run.
      const content = side === "pre" ? items.map(({ hash }) => hash) : stepDigest;
      return { phase, items, token: digest(`${attempt.id}:${phase}:${content}`) };
    })
    .filter(({ items }) => items.length > 0);
  const runs = all.filter(({ token }) => !attempt.hooksDone.includes(token));

  const changes = new Map<Item, PlannedChange | undefined>();
  await Promise.all(
    [...new Set(runs.flatMap(({ items }) => items))].map(async (item) => {
      const phases = runs.filter(({ items }) => items.includes(item)).map(({ phase }) => phase);
      const work = input.lookAhead(item).then((pending) => planHook(item, phases, pending, survey));
      changes.set(item, await input.guarded(item, work));
    }),
  );
  // What is left of delete hooks is pruned with their step.
  const finished = all
    .filter((run) => event !== "delete" && !runs.includes(run))
    .map(({ phase, token, items }): HookRun => ({ step, phase, token, hooks: [], finished: items }));
  const pending = runs.map(({ phase, token, items }) => ({
    step,
    phase,
    token,
    hooks: items.flatMap((item) => {
      const change = changes.get(item);
      return change ? [{ item, change }] : [];
    }),
  }));
  return [...finished, ...pending];
}
