import type { Outcome } from "../plan/outcome.ts";
import type { Removal } from "../plan/removals.ts";
import type { Survey } from "../plan/survey.ts";

/** Adds predictions and their warnings to a plan. An apply is about to see for itself, so it gets only the warnings. */
export async function foresee(outcomes: Outcome[], removals: Removal[], survey: Survey): Promise<void> {
  const { purpose } = survey.input;
  const changed = [...outcomes, ...removals].filter(({ change }) => change);
  if (purpose === "drift" || changed.length === 0) return;
  const { predictChanges, warnOfUnreadChanges } = await import("./index.ts");
  warnOfUnreadChanges(outcomes, survey);
  if (purpose === "plan") await predictChanges(changed, survey);
}
