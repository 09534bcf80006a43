import { type Change, formatTarget, groupBy, type Result, type TargetResult, WRITING_COMMANDS } from "@fairlead/model";
import { ACTIONS, labelsOf } from "../wording.ts";

/** One change, with every target on which it is the same. */
export interface Entry {
  change: Change;
  /** As `delete`, `deleted` or `not applied: delete`. */
  verb: string;
  targets: string[];
}

/** Names the targets of an entry, quoting each with `quote`. Empty where the report has only one. */
export type Where = (targets: string[], quote: (name: string) => string) => string;

export function entriesOf({ command, targets }: Result): Entry[] {
  const done = WRITING_COMMANDS.includes(command);
  const all = targets.flatMap((target) => {
    const name = formatTarget(target);
    return [
      ...target.changes.map((change) => ({ change, name, verb: done ? ACTIONS[change.action].done : change.action })),
      ...(target.notApplied ?? []).map((change) => ({ change, name, verb: `not applied: ${change.action}` })),
    ];
  });
  return grouped(all, ({ change, verb }) => change.id + likeness({ change, verb })).map(([first, group]) => ({
    change: first.change,
    verb: first.verb,
    targets: group.map(({ name }) => name),
  }));
}

/** Equal for changes that read the same, whatever their ids and line numbers. */
export function likeness({ change, verb }: Omit<Entry, "targets">): string {
  return `${JSON.stringify([verb, change.needsApproval, labelsOf(change)])}${change.diff.replace(/^@@.*/gm, "")}`;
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

const MAX_EXCEPTIONS = 3;

export function whereAmong(all: TargetResult[]): Where {
  const names = all.map(formatTarget);
  return (targets, quote) => {
    if (names.length === 1) return "";
    const chosen = new Set(targets);
    const missing = names.length - chosen.size;
    if (missing === 0 && names.length > 2) return ` on all ${names.length} targets`;
    if (missing === 0 || missing > MAX_EXCEPTIONS || chosen.size <= MAX_EXCEPTIONS) {
      return ` on ${[...chosen].map(quote).join(", ")}`;
    }
    const exceptions = names.filter((name) => !chosen.has(name));
    return ` on all targets but ${exceptions.map(quote).join(", ")}`;
  };
}
