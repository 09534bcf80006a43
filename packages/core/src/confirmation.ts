import { type Checkpoints, type Finding, present, type Settings } from "@fairlead/engine";
import {
  type Change,
  fail,
  formatTarget,
  locatedId,
  problem,
  type Target,
  type TargetResult,
  writes,
} from "@fairlead/model";
import type { RunRequest } from "./request.ts";

function covers(confirmed: Change | undefined, change: Change): boolean {
  // What the server could not be asked about is expected to read a little differently once it can.
  return confirmed?.action === change.action && (confirmed.unchecked !== undefined || confirmed.diff === change.diff);
}

/** Time passes while a person reads a plan, so what is about to be written is checked against it. */
function within(confirmed: TargetResult[], review: Checkpoints["review"]): Checkpoints["review"] {
  return async (plan) => {
    const seen = confirmed.find((result) => formatTarget(result) === formatTarget(plan));
    const byId = new Map(seen?.changes.map((change) => [locatedId(change), change]));
    const errors = plan.changes
      .filter((change) => writes(change) && !covers(byId.get(locatedId(change)), change))
      .map(({ id }) =>
        problem("unconfirmed", `The plan for ${id} changed after it was confirmed. Run again to see it.`, { id }),
      );
    return errors.length > 0 ? { errors } : ((await review?.(plan)) ?? {});
  };
}

/** Asks if there is anything to ask about. Returns the settings under which only what was shown can be written. */
export async function confirmed(
  plans: Map<Target, Finding>,
  hasWork: boolean,
  confirm: NonNullable<RunRequest["confirm"]>,
  settings: Settings,
): Promise<Settings> {
  const shown = [...plans].map(([target, finding]) => present(target, finding, settings.masker));
  if (hasWork && !(await confirm(shown))) fail("declined", "Nothing was written.");
  return { ...settings, review: within(shown, settings.review) };
}
