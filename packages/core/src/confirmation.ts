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

const MASKED = /\((?:old |new )?secret\)/;

function covers(confirmed: Change | undefined, change: Change): boolean {
  if (confirmed?.action !== change.action) return false;
  const sameDiff = confirmed.diff === change.diff;
  // A diff that hides nothing speaks for itself, and a deletion writes no value.
  if (sameDiff && (change.action === "delete" || !MASKED.test(change.diff))) return true;
  // What the server could not be asked about is expected to read a little differently once it can.
  return (
    confirmed.seal !== undefined && confirmed.seal === change.seal && (sameDiff || confirmed.unchecked !== undefined)
  );
}

/** Time passes while a person reads a plan, so what is about to be written is checked against it. */
export function within(confirmed: TargetResult[], review: Checkpoints["review"]): Checkpoints["review"] {
  return async (plan) => {
    const seen = confirmed.find((result) => formatTarget(result) === formatTarget(plan));
    const byId = new Map(seen?.changes.map((change) => [locatedId(change), change]));
    const errors = plan.changes
      .filter((change) => writes(change) && !covers(byId.get(locatedId(change)), change))
      .map(({ id }) =>
        problem("unconfirmed", `The plan for ${id} is not the one that was approved. Plan again to see it.`, { id }),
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
