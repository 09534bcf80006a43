import { valueAt } from "@fairlead/model";
import { listAt } from "../visible.ts";
import { activePods, type Effect, NO_EFFECT, newPods, type Situation, specOf } from "./effect.ts";

/** As if every Pod succeeds. */
export function predictJob({ live, next, forest }: Situation): Effect {
  const ended = listAt(live, ["status", "conditions"]).some(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
  if (ended) return NO_EFFECT;
  const active = activePods(next, forest);
  const pace = specOf(next, "suspend") === true ? 0 : Number(specOf(next, "parallelism") ?? 1);
  const succeeded = Number(valueAt(live, ["status", "succeeded"]) ?? 0);
  const completions = specOf(next, "completions");
  // With no number of completions, it starts no more Pods once one has succeeded.
  const left = completions === undefined ? (succeeded > 0 ? 0 : pace) : Number(completions) - succeeded;
  const created = newPods(next, pace > 0 ? left - Math.min(active.length, pace) : 0);
  return { created, deleted: active.slice(pace), pace };
}
