import { groupBy, parseId, unhashedId } from "@fairlead/model";
import { ACTIONS, labelsOf } from "../wording.ts";
import { type Entry, grouped, likeness, riskOf, targetsOf } from "./entries.ts";
import { code, fenced, folded, htmlCode, prose } from "./quote.ts";
import type { Section } from "./section.ts";
import { projectOf, type Where } from "./where.ts";

const NAMES_A_LINE = 50;
const MAX_LIKE_IDS = 20;

function flags({ change }: Entry): string {
  const labels = labelsOf(change).flatMap(({ label }) => (label === "reason" ? [] : label));
  return labels.length > 0 ? ` (${labels.join(", ")})` : "";
}

function labelLines({ change }: Entry): string[] {
  return [
    ...labelsOf(change).map(({ label, text }) => `- ${label === "blocked" ? "**blocked**" : label}: ${prose(text)}`),
    ...(change.succeeds ? [`- new name: its old one, ${code(change.succeeds.id)}, is deleted`] : []),
  ];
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

function sameFor(others: Entry[], where: Where): string {
  if (others.length <= MAX_LIKE_IDS) {
    return others.map(({ change, targets }) => `- same for ${code(change.id)}${where(targets, code)}`).join("\n");
  }
  return `- same in the namespaces ${code(others.map(({ change }) => parseId(change.id).namespace).join(" "))}`;
}

/** `usual` are the targets on which the object changes in its most common way. */
function comparison(targets: string[], usual: string[]): string {
  const projects = new Set(usual.map(projectOf));
  const comparable = targets.every((target) => projects.has(projectOf(target)) && !usual.includes(target));
  if (comparable && targets.length * 2 <= usual.length)
    return ` · <b>odd one out</b>, unlike the other ${usual.length}`;
  return targets.length > 1 ? ` · same on ${targets.length}` : "";
}

function diffOf(entries: Entry[], usual: string[], where: Where): Diff {
  const [first, ...others] = entries as [Entry, ...Entry[]];
  const { id, action, diff } = first.change;
  const targets = targetsOf(entries);
  const more = others.length > 0 ? ` and ${others.length} like it` : "";
  const title = `${ACTIONS[action].sign.replace(">", "&gt;")} ${first.verb} ${htmlCode(id)}${more}`;
  const body = [labelLines(first).join("\n"), diff && fenced(diff, "diff"), sameFor(others, where)].filter(Boolean);
  const summary = title + where(targets, htmlCode) + flags(first) + comparison(targets, usual);
  return { entries, first, text: `${folded(summary, body.join("\n\n"))}\n\n` };
}

/** One folded diff for all the targets and namespaces in which an object changes in the same way. */
export function diffsOf(entries: Entry[], where: Where): Diff[] {
  const objectOf = ({ change: { id } }: Entry): string => {
    const { apiVersion, kind, name } = parseId(unhashedId(id) ?? id);
    return JSON.stringify([apiVersion, kind, name]);
  };
  // A change to no field, such as a new Helm revision, has its reason in place of a diff.
  const hasReason = (entry: Entry): boolean =>
    Boolean(entry.change.reason) && ["create", "update"].includes(entry.change.action) && riskOf(entry) === 0;
  const withDiffs = entries.filter((entry) => entry.change.diff || hasReason(entry));
  return [...groupBy(withDiffs, objectOf).values()].flatMap((ofObject) => {
    const ways = [...groupBy(ofObject, (entry) => parseId(entry.change.id).name + likeness(entry)).values()]
      .map((way) => ({ way, targets: targetsOf(way) }))
      .sort((one, other) => other.targets.length - one.targets.length);
    return ways.map(({ way }) => diffOf(way, ways[0]?.targets ?? [], where));
  });
}
