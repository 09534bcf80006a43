import { type ApplyContext, memo, type Step } from "@fairlead/model";
import type { Plan } from "./plan.ts";

export interface StepObserver {
  finished(step: string): Promise<void>;
  threw(error: unknown): void;
}

/** Runs the steps side by side, each once those that it depends on are healthy. False if any did not finish. */
export async function runSteps(
  { goal, runtime, intent }: Plan,
  context: ApplyContext,
  observer: StepObserver,
): Promise<boolean> {
  const { steps } = goal.spec;
  const byName = new Map(steps.map((step) => [step.name, step]));
  const working = new Set(steps.map(({ name }) => name).filter((name) => intent.steps[name]?.attempt));
  const gates = new Map<string, boolean>();
  const isGate = (name: string): boolean =>
    memo(gates, name, () =>
      steps.some((later) => later.dependsOn.includes(name) && (working.has(later.name) || isGate(later.name))),
    );

  const runs = new Map<string, Promise<boolean>>();
  const run = (name: string): Promise<boolean> =>
    memo(runs, name, async () => {
      const step = byName.get(name) as Step;
      const cleared = await Promise.all(step.dependsOn.map(run));
      if (!cleared.every(Boolean) || context.signal.aborted) return false;
      try {
        if (step.dependsOn.length > 0 && working.has(name)) await context.fence.confirm();
        if (!(await runtime.applyStep(step, isGate(name), context))) return false;
        await observer.finished(name);
        return true;
      } catch (error) {
        observer.threw(error);
        return false;
      }
    });
  return (await Promise.all(steps.map(({ name }) => run(name)))).every(Boolean);
}
