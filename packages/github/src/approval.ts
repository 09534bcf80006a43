import { memo, type TargetRef } from "@fairlead/model";
import { approvedIn, type PlanRecord, removalKey, targetKey } from "./record.ts";
import type { Repository } from "./repository.ts";

export const APPROVAL_LABEL = "fairlead:allow-delete";

export interface Pull {
  number: number;
  labels?: { name: string }[];
}

/** The plans that a pull request's comments show, and its approval label. */
export interface Reviewed {
  number: number;
  records: PlanRecord[];
  label: number | undefined;
}

/** The id of the event that last set the approval label, if it is set. Ids need no clocks to agree. */
export async function labelEvent(repository: Repository, { number, labels = [] }: Pull): Promise<number | undefined> {
  const isApproval = ({ name }: { name: string }): boolean => name.toLowerCase() === APPROVAL_LABEL;
  if (!labels.some(isApproval)) return undefined;
  const events = await repository.list(`list the events of pull request ${number}`, (api, common) =>
    api("GET /repos/{owner}/{repo}/issues/{issue_number}/events", { ...common, issue_number: number }),
  );
  const last = events.findLast((each) => "label" in each && isApproval(each.label));
  return last?.event === "labeled" ? last.id : undefined;
}

/** Accepts the ids whose removal was shown on a pull request when its label was set. */
export function approver(pulls: Reviewed[]): (target: TargetRef, id: string) => boolean {
  const byTarget = new Map<string, Set<string>>();
  const approvals = (key: string): string[] =>
    pulls.flatMap(({ records, label }) => records.flatMap((record) => approvedIn(record, key, label)));
  return (target, id) => {
    const key = targetKey(target);
    const approved = memo(byTarget, key, () => new Set(approvals(key)));
    return (["delete", "replace", "update"] as const).some((action) => approved.has(removalKey(action, id)));
  };
}
