import { parseId } from "@fairlead/model";
import { ACTIONS, labelsOf } from "../wording.ts";
import { type Entry, grouped, likeness, type Where } from "./entries.ts";
import { code, fenced, folded, htmlCode, prose } from "./quote.ts";
import type { Section } from "./section.ts";

const NAMES_A_LINE = 50;

function flags({ change }: Entry): string {
  const labels = labelsOf(change).flatMap(({ label }) => (label === "reason" ? [] : label));
  return labels.length > 0 ? ` (${labels.join(", ")})` : "";
}

function labelLines({ change }: Entry): string[] {
  return labelsOf(change).map(({ label, text }) => `- ${label === "blocked" ? "**blocked**" : label}: ${prose(text)}`);
}

/** A line for each change, with all that is said of it. */
export function explained(entries: Entry[], where: Where): Section["items"] {
  return entries.map((entry) => {
    const title = `- **${entry.verb}** ${code(entry.change.id)}${where(entry.targets, code)}`;
    return { text: [title, ...labelLines(entry)].join("\n  "), count: 1 };
  });
}

/** A line for each change, with its whole id. */
export function listed(entries: Entry[], where: Where): Section["items"] {
  return entries.map((entry) => ({
    text: `- ${entry.verb} ${code(entry.change.id)}${where(entry.targets, code)}${flags(entry)}`,
    count: 1,
  }));
}

/** The shortest form that names every change: what they share is said once. */
export function compacted(entries: Entry[], where: Where): Section["items"] {
  const refs = entries.map((entry) => ({ entry, ...parseId(entry.change.id) }));
  const groups = grouped(refs, ({ entry, kind }) => JSON.stringify([entry.verb, kind, entry.targets, flags(entry)]));
  return groups.flatMap(([{ entry, kind, namespace }, group]) => {
    const shared = namespace !== undefined && group.every((ref) => ref.namespace === namespace);
    const names = group.map((ref) => (shared || !ref.namespace ? ref.name : `${ref.namespace}/${ref.name}`));
    const title = `- ${entry.verb} ${code(kind)}${shared ? ` in ${code(namespace)}` : ""}${where(entry.targets, code)}`;
    return Array.from({ length: Math.ceil(names.length / NAMES_A_LINE) }, (_, line) => {
      const some = names.slice(line * NAMES_A_LINE, (line + 1) * NAMES_A_LINE);
      return { text: `${title}${flags(entry)}: ${code(some.join(" "))}`, count: some.length };
    });
  });
}

export interface Diff {
  entries: Entry[];
  first: Entry;
  text: string;
}

/** One folded diff for all the targets and namespaces in which an object changes in the same way. */
export function diffsOf(entries: Entry[], where: Where): Diff[] {
  const keyOf = (entry: Entry): string => {
    const { apiVersion, kind, name } = parseId(entry.change.id);
    return JSON.stringify([apiVersion, kind, name]) + likeness(entry);
  };
  const withDiffs = entries.filter(({ change }) => change.diff);
  return grouped(withDiffs, keyOf).map(([first, group]) => {
    const { id, action, diff } = first.change;
    const others = group.slice(1);
    const more = others.length > 0 ? ` and ${others.length} like it` : "";
    const title = `${ACTIONS[action].sign.replace(">", "&gt;")} ${first.verb} ${htmlCode(id)}${where(first.targets, htmlCode)}`;
    const same = others.map(({ change, targets }) => `- same for ${code(change.id)}${where(targets, code)}`);
    const body = [labelLines(first).join("\n"), fenced(diff, "diff"), same.join("\n")].filter(Boolean).join("\n\n");
    return { entries: group, first, text: `${folded(title + more + flags(first), body)}\n\n` };
  });
}
