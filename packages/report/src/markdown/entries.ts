import { type Change, formatTarget, groupBy, parseId, type Result, WRITING_COMMANDS } from "@fairlead/model";
import { ACTIONS, labelsOf } from "../wording.ts";

/** One change, with every target on which it is the same. */
export interface Entry {
  change: Change;
  /** As `delete`, `deleted` or `not applied: delete`. */
  verb: string;
  targets: string[];
}

/** A hashed name's new object stands for the deletion of the old one too, unless that needs approval. */
function asEdits(changes: Change[]): Change[] {
  const guarded = new Set(changes.filter(({ needsApproval }) => needsApproval).map(({ id }) => id));
  const succeeded = new Set(changes.flatMap(({ succeeds }) => succeeds?.id ?? []));
  return changes
    .filter(({ id }) => !succeeded.has(id) || guarded.has(id))
    .map((change) => (change.succeeds ? { ...change, action: "update", diff: change.succeeds.diff } : change));
}

function verbOf({ action, succeeds }: Change, done: boolean): string {
  if (succeeds) return done ? "edited" : "edit";
  return done ? ACTIONS[action].done : action;
}

export function entriesOf({ command, targets }: Result): Entry[] {
  const done = WRITING_COMMANDS.includes(command);
  const all = targets.flatMap((target) => {
    const name = formatTarget(target);
    return [
      ...asEdits(target.changes).map((change) => ({ change, name, verb: verbOf(change, done) })),
      ...(target.notApplied ?? []).map((change) => ({ change, name, verb: `not applied: ${change.action}` })),
    ];
  });
  return grouped(all, ({ change, verb }) => change.id + likeness({ change, verb })).map(([first, group]) => ({
    change: first.change,
    verb: first.verb,
    targets: group.map(({ name }) => name),
  }));
}

/** Equal for changes that read the same, whatever their namespaces and the unchanged lines around them. */
export function likeness({ change, verb }: Omit<Entry, "targets">): string {
  const { id, fields, diff, needsApproval, restarts, grants, succeeds } = change;
  // Without paths, only the lines around an edit say where it is.
  const lines = diff.match(fields.length > 0 ? /^[+-].*/gm : /^[^@].*/gm) ?? [];
  const ownNamespace = `  namespace: ${parseId(id).namespace}`;
  return JSON.stringify([
    [verb, needsApproval, restarts, grants, succeeds && parseId(succeeds.id).name, labelsOf(change)],
    fields.map(({ path }) => path),
    lines.filter((line) => line.slice(1) !== ownNamespace),
  ]);
}

/** Each group of items with one key, beside its first item. */
export function grouped<Item>(items: Item[], keyOf: (item: Item) => string): [Item, Item[]][] {
  return [...groupBy(items, keyOf).values()].map((group) => [group[0] as Item, group]);
}

/** Zero for an ordinary change. The higher, the sooner a reviewer should read it. */
export function riskOf({ change: { action, blocked, needsApproval } }: Entry): number {
  const removal = ["orphan", "replace", "delete"].indexOf(action) + 1;
  return removal + (blocked ? 4 : 0) + (needsApproval && action !== "orphan" ? 8 : 0);
}

export function targetsOf(entries: Entry[]): string[] {
  return [...new Set(entries.flatMap(({ targets }) => targets))];
}
