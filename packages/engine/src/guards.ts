import {
  locatedId,
  type PlannedChange,
  type Problem,
  problem,
  type ResourceRecord,
  type Spec,
  type StepOptions,
} from "@fairlead/model";

const APPROVAL = "--allow-delete or the label fairlead:allow-delete";
const MASS_DELETION_FROM = 10;

export interface GuardInput {
  spec: Spec;
  /** What the target had before this plan. */
  records: ResourceRecord[];
  /** Asked with the located id. */
  approved(id: string): boolean;
  sweeping: boolean;
}

function orphan(change: PlannedChange, reason: string): void {
  Object.assign(change, { action: "orphan", reason, before: undefined });
}

function guardDeletion(change: PlannedChange, { prune }: StepOptions, approved: boolean): void {
  if (change.keep || prune === false) {
    orphan(change, change.keep ?? "prune is off");
  } else if (change.takesData) {
    change.needsApproval = true;
    change.reason = `it takes ${change.takesData}`;
    if (!approved) orphan(change, `deleting it takes ${change.takesData}, so it needs ${APPROVAL}`);
  }
}

function guardReplacement(change: PlannedChange, { forceReplaceOnError }: StepOptions, approved: boolean): void {
  if (forceReplaceOnError && !change.takesData) return;
  change.needsApproval = true;
  if (approved) return;
  change.blocked = change.takesData
    ? `Replacing it takes ${change.takesData}. Approve that with ${APPROVAL}.`
    : `It must be deleted and created again. Set forceReplaceOnError, or approve it with ${APPROVAL}.`;
}

function guardUpdate(change: PlannedChange, approved: boolean): void {
  if (!change.takesData) return;
  change.needsApproval = true;
  change.reason = `it takes ${change.takesData}`;
  if (!approved) change.blocked = `Approve that with ${APPROVAL}.`;
}

/** What the plan shows as staying must not go with its namespace or CRD. */
function spareContainers(changes: PlannedChange[]): void {
  const orphans = new Set(changes.filter(({ action }) => action === "orphan").map(({ id }) => id));
  for (const change of changes) {
    const tenant = change.action === "delete" && change.takesAlong?.find((id) => orphans.has(id));
    if (tenant) orphan(change, `deleting it would also delete ${tenant}, which stays`);
  }
}

/** A render that comes back empty or much smaller is more often a mistake than a wish. */
function guardMassDeletion(changes: PlannedChange[], { spec, records, approved }: GuardInput): Problem[] {
  const byId = new Map(records.map((record) => [locatedId(record), record]));
  const isDropped = (change: PlannedChange): boolean => {
    const { action, needsApproval } = change;
    const { hook, orphan } = byId.get(locatedId(change)) ?? {};
    return !hook && (action === "delete" || (action === "orphan" && needsApproval === true && !orphan));
  };
  const dropped = changes.filter(isDropped);
  const total = new Set([...records.filter(({ hook, orphan }) => !hook && !orphan), ...dropped].map(locatedId)).size;
  const empty = spec.resources.length === 0;
  if (dropped.length === 0 || !(empty || (total >= MASS_DELETION_FROM && dropped.length * 2 > total))) return [];
  for (const change of dropped) change.needsApproval = true;
  if (dropped.map(locatedId).every(approved)) return [];
  const what = empty
    ? `The spec is empty, which drops all ${total}`
    : `The spec drops ${dropped.length} of the target's ${total}`;
  return [problem("mass-deletion", `${what} resources. If that is meant, approve it with ${APPROVAL}.`)];
}

/** Decides, in place, which of a runtime's deletions and replacements may happen. Returns what refuses the plan. */
export function guard(changes: PlannedChange[], input: GuardInput): Problem[] {
  const { spec, approved, sweeping } = input;
  const options = new Map(spec.steps.map((step) => [step.name, step.options]));
  for (const change of changes) {
    const settings = options.get(change.step) ?? spec.options ?? {};
    if (change.action === "delete") guardDeletion(change, settings, approved(locatedId(change)));
    if (change.action === "update") guardUpdate(change, approved(locatedId(change)));
    if (change.action === "replace") guardReplacement(change, settings, approved(locatedId(change)));
  }
  spareContainers(changes);
  return sweeping ? [] : guardMassDeletion(changes, input);
}
