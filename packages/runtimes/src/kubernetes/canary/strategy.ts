import { type ApplyContext, equalJson, type ResourceRecord, valueAt, withValue } from "@fairlead/model";
import type { StepWriter, Strategy } from "../apply/strategy.ts";
import { REPLICAS } from "../kinds.ts";
import type { Outcome } from "../plan/outcome.ts";
import type { Survey } from "../plan/survey.ts";
import { LiveApp, podsOf } from "./app.ts";
import { type CanaryPlan, type PlannedRamp, planCanary } from "./plan.ts";
import { Ramp } from "./ramp.ts";
import { type RampState, stateOf } from "./state.ts";
import { announce } from "./status.ts";
import { retreat, sweep } from "./unwind.ts";

/** Leaves a stored ramp of this release, with all of its temporary objects. */
async function setUp(app: LiveApp, { start, temporary }: PlannedRamp, context: ApplyContext): Promise<void> {
  const open = app.state.ramp;
  if (open?.config === start.config && open.state === "failed") return;
  const same =
    open?.config === start.config && String([open.objects, open.routes]) === String([start.objects, start.routes]);
  if (open && !same) await retreat(app, context.restartClock());
  if (!same) {
    const desired = podsOf(await app.load()).wanted;
    // A pause or an abort still holds for the same release.
    const attempt = open?.config === start.config ? open.attempt : start.attempt;
    await app.save({ ...app.state, ramp: { ...start, desired, attempt } });
  }
  // What an earlier run made is already at its scale and weight.
  for (const [index, object] of temporary.entries())
    if (!(await app.find(start.objects[index] as string))) await app.put(object);
}

async function apply(
  plan: CanaryPlan,
  survey: Survey,
  outcomes: Outcome[],
  writer: StepWriter,
  context: ApplyContext,
): Promise<boolean> {
  const { outcome, held, routes, ramp } = plan;
  const { item } = outcome;
  const { cluster, owner, input } = survey;
  const app = new LiveApp(item.id, { ...context, cluster, masker: input.masker });
  const late = new Set([outcome, ...held, ...routes]);
  if (!(await writer.write(outcomes.filter((other) => !late.has(other))))) return false;
  await app.load();
  if (ramp) {
    await setUp(app, ramp, context);
    await new Ramp({ app, item, strategy: ramp.strategy, authorization: ramp.authorization, owner, context }).run();
  }
  const open: RampState | undefined = app.state.ramp;
  const passed = open?.state === "releasing";
  if (passed) await announce(app, open);
  // Where the write leaves the count alone, it would stay at what the ramp took it down to.
  const leavesCount = valueAt(item.object, REPLICAS) === undefined || outcome.intent?.leave.length;
  if (open?.method === "swap" && leavesCount) await app.scale(app.active, open.desired);
  if (!(await writer.write([outcome, ...held]))) return false;
  await writer.awaitHealth([outcome], context.restartClock());
  if (!(await writer.write(routes))) return false;
  if (open) await sweep(app, context.restartClock());
  for (const id of open?.objects ?? []) context.forget(id);
  if (passed) await announce(app, open, "released");
  return true;
}

/** Undefined where the Deployment needs neither a ramp nor the clearing away of one. */
export async function canaryStrategy(outcome: Outcome, all: Outcome[], survey: Survey): Promise<Strategy | undefined> {
  const plan = await planCanary(outcome, all, survey);
  if (!plan) return undefined;
  const step = outcome.item.step.name;
  const open = stateOf(outcome.live).ramp;
  const { change } = outcome;
  // The dry-run left the count alone, and the apply gives back the Pods that made way.
  if (change?.after && open?.method === "swap" && outcome.intent?.leave.some((path) => equalJson(path, REPLICAS)))
    change.after = withValue(change.after, REPLICAS, open.desired);
  // What a ramp that goes on has made is no deletion of the plan's. What an abandoned one left is.
  const ids =
    plan.ramp || open?.state === "releasing" ? [...(open?.objects ?? []), ...(plan.ramp?.start.objects ?? [])] : [];
  return {
    step,
    records: [...new Set(ids)].map((id): ResourceRecord => ({ id, type: "Kubernetes", step })),
    apply: (outcomes, writer, context) => apply(plan, survey, outcomes, writer, context),
  };
}
