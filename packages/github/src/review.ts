import { locatedId, type Problem, problem, type TargetResult } from "@fairlead/model";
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

function differences(plan: TargetResult, records: TargetRecord[]): string[] {
  const changes = otherChanges(plan).map((change) => ({ id: change.id, key: changeKey(change) }));
  const [newest] = records;
  if (!newest) return changes.length > 0 ? ["no comment showed a plan for this target"] : [];
  if (newest.digest === digestOf(changes.map(({ key }) => key))) return [];
  if (records.some((record) => !record.changes)) return ["that plan was too large to tell where"];

  const shown = new Set(records.flatMap((record) => record.changes ?? []));
  const unshown = changes.filter(({ key }) => !shown.has(key)).map(({ id }) => id);
  const objects = new Set(changes.map(({ key }) => objectOf(key)));
  const dropped = newest.changes?.filter((key) => !objects.has(objectOf(key))).length ?? 0;
  const more = unshown.length > MAX_NAMED ? ` and ${unshown.length - MAX_NAMED} more` : "";
  return [
    ...(unshown.length > 0
      ? [`it did not show these changes as they are now: ${unshown.slice(0, MAX_NAMED).join(", ")}${more}`]
      : []),
    ...(dropped > 0 ? [`it showed ${plural(dropped, "change")} that the cluster no longer needs`] : []),
  ];
}

/** Holds a merge's plan against the comments of its pull requests, newest first. */
export function reviewAgainst(pulls: Reviewed[], plan: TargetResult): Verdict {
  const key = targetKey(plan);
  const records = pulls.flatMap((pull) => pull.records.flatMap(({ targets }) => targets[key] ?? []));
  const shown = new Set(records.flatMap(({ removals }) => removals));
  const where = `pull request${pulls.length > 1 ? "s" : ""} ${pulls.map(({ number }) => number).join(", ")}`;
  const remedy = "Merge a pull request whose plan shows it, or run `apply` by hand.";
  const errors = plan.changes
    .filter((change) => removes(change) && !shown.has(removalKey(change.action, locatedId(change))))
    .map(({ action, id }) =>
      problem("unreviewed-removal", `The merge would ${action} ${id}, which no comment on ${where} showed. ${remedy}`, {
        id,
      }),
    );
  const found = differences(plan, records);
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
