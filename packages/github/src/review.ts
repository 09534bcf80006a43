import { type Change, locatedId, type Problem, problem, type TargetRef, type TargetResult } from "@fairlead/model";
import { plural } from "@fairlead/report";
import type { Reviewed } from "./approval.ts";
import {
  changeKey,
  digestOf,
  objectOf,
  otherChanges,
  removalKey,
  removes,
  type TargetRecord,
  targetKey,
} from "./record.ts";

export interface Verdict {
  errors: Problem[];
  warnings: Problem[];
}

const MAX_NAMED = 10;

function recordsOf(pulls: Reviewed[], target: TargetRef): TargetRecord[] {
  const key = targetKey(target);
  return pulls.flatMap((pull) => pull.records.flatMap(({ targets }) => targets[key] ?? []));
}

export function plannedChanges(pull: Reviewed, target: TargetRef): boolean {
  return recordsOf([pull], target).some(({ removals, digest }) => removals.length > 0 || digest !== digestOf([]));
}

/** `extra` is what would be done and was not shown, and `dropped` the reverse. */
function differences(plan: TargetResult, records: TargetRecord[]): { extra?: string; dropped?: string } {
  const changes = otherChanges(plan).map((change) => ({ id: change.id, key: changeKey(change) }));
  const [newest] = records;
  if (!newest) return changes.length > 0 ? { extra: "no comment showed a plan for this target" } : {};
  if (newest.digest === digestOf(changes.map(({ key }) => key))) return {};
  if (records.some((record) => !record.changes)) return { extra: "that plan was too large to tell where" };

  const shown = new Set(records.flatMap((record) => record.changes ?? []));
  const unshown = changes.filter(({ key }) => !shown.has(key)).map(({ id }) => id);
  const objects = new Set(changes.map(({ key }) => objectOf(key)));
  const dropped = newest.changes?.filter((key) => !objects.has(objectOf(key))).length ?? 0;
  const more = unshown.length > MAX_NAMED ? ` and ${unshown.length - MAX_NAMED} more` : "";
  const named = unshown.slice(0, MAX_NAMED).join(", ") + more;
  return {
    ...(unshown.length > 0 && { extra: `it did not show these changes as they are now: ${named}` }),
    ...(dropped > 0 && { dropped: `it showed ${plural(dropped, "change")} that the cluster no longer needs` }),
  };
}

function unshownRemovals({ changes }: TargetResult, records: TargetRecord[]): Change[] {
  const shown = new Set(records.flatMap(({ removals }) => removals));
  return changes.filter((change) => removes(change) && !shown.has(removalKey(change.action, locatedId(change))));
}

/** Before the merge nothing forces an apply through, so any change that was not shown refuses it. */
export function reviewStrictly(pull: Reviewed, plan: TargetResult): Verdict {
  const records = recordsOf([pull], plan);
  const removals = unshownRemovals(plan, records).map(
    ({ action, id }) => `it did not show that it would ${action} ${id}`,
  );
  const found = removals.concat(differences(plan, records).extra ?? []);
  const remedy = "Write `/fairlead plan`, read the new plan, and apply again.";
  const errors = found.map((why) => problem("unreviewed-change", `The plan is out of date: ${why}. ${remedy}`));
  return { errors, warnings: [] };
}

/** Holds a merge's plan against the comments of its pull requests, newest first. */
export function reviewAgainst(pulls: Reviewed[], plan: TargetResult): Verdict {
  const records = recordsOf(pulls, plan);
  const where = `pull request${pulls.length > 1 ? "s" : ""} ${pulls.map(({ number }) => number).join(", ")}`;
  const remedy = "Merge a pull request whose plan shows it, or run `apply` by hand.";
  const errors = unshownRemovals(plan, records).map(({ action, id }) =>
    problem("unreviewed-removal", `The merge would ${action} ${id}, which no comment on ${where} showed. ${remedy}`, {
      id,
    }),
  );
  const found = Object.values(differences(plan, records));
  const message = `The merge differs from the plan on ${where}: ${found.join("; ")}.`;
  return { errors, warnings: found.length > 0 ? [problem("plan-differs", message)] : [] };
}

/** Where GitHub cannot say what was shown, all but removals go ahead. */
export function reviewBlind(cause: string, plan: TargetResult): Verdict {
  const errors = plan.changes
    .filter(removes)
    .map(({ action, id }) =>
      problem(
        "unreviewed-removal",
        `The merge would ${action} ${id}, and cannot tell whether a comment showed that. ${cause}`,
        { id },
      ),
    );
  return { errors, warnings: [problem("plan-unknown", `The merge was not compared with its plan. ${cause}`)] };
}
