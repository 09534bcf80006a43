import { formatTarget, hasFailed, type Problem, type Result, type TargetResult } from "@fairlead/model";
import {
  describeDrift,
  describeHold,
  describeOutcome,
  describeUnfinished,
  plural,
  RELEASE_COLUMNS,
  releaseRow,
  tally,
} from "../wording.ts";
import { type Entry, grouped } from "./entries.ts";
import { clip, code, fenced, prose, tableRow } from "./quote.ts";
import { type Section, section } from "./section.ts";
import type { Where } from "./where.ts";

const MAX_PROBLEM_CHARACTERS = 4000;

export function headline(result: Result): string {
  const { command, targets } = result;
  const affected = targets.filter(({ unaffected }) => !unaffected);
  const count = (status: string): number => affected.filter((target) => target.status === status).length;
  const [only] = targets;
  if (only && targets.length === 1 && !only.unaffected && result.errors.length === 0)
    return describeOutcome(only, command);
  const changes = tally(
    targets.flatMap((target) => target.changes),
    command,
  );
  const known = count("succeeded") > 0 || (affected.length === 0 && targets.length > 0);
  const quiet = !hasFailed(result) && known && !targets.some(({ unfinished }) => unfinished);
  const parts = [
    hasFailed(result) && (count("failed") > 0 ? `${plural(count("failed"), "target")} failed` : "failed"),
    changes || (quiet && (command === "plan" || command === "apply" ? "no changes" : "succeeded")),
    count("skipped") > 0 && `${plural(count("skipped"), "target")} skipped`,
    affected.length < targets.length && `${plural(targets.length - affected.length, "target")} unaffected`,
  ];
  return parts.filter(Boolean).join("; ") || plural(targets.length, "target");
}

/** A line for each distinct text, with the targets that it is said of. */
function saidOf(targets: TargetResult[], textsOf: (target: TargetResult) => string[]): [string, string[]][] {
  const all = targets.flatMap((target) => textsOf(target).map((text) => ({ text, name: formatTarget(target) })));
  return grouped(all, ({ text }) => text).map(([{ text }, group]) => [text, group.map(({ name }) => name)]);
}

function noteLine(label: string, text: string): string {
  if (!text.trim().includes("\n")) return `- ${label}: ${prose(text)}`;
  return `- ${label}:\n${fenced(clip(text, MAX_PROBLEM_CHARACTERS), "text")}`.replaceAll("\n", "\n  ");
}

export function problems(
  severity: "error" | "warning",
  general: Problem[],
  targets: TargetResult[],
  where: Where,
): Section {
  const title = severity === "error" ? "Error" : "Warning";
  const own = saidOf(targets, (target) => target[`${severity}s`].map(({ message }) => message));
  return section(`#### ${title}s\n`, severity, [
    ...general.map(({ message }) => noteLine(`**${title}**`, message)),
    ...own.map(([message, names]) => noteLine(`**${title}**${where(names, code)}`, message)),
  ]);
}

export function holds(targets: TargetResult[], where: Where): Section {
  const held = saidOf(targets, ({ hold }) => (hold ? [describeHold(hold)] : []));
  return section(
    "#### Holds\n",
    "hold",
    held.map(([text, names]) => noteLine(`**Hold**${where(names, code)}`, text)),
  );
}

export function drift({ command }: Result, entries: Entry[], where: Where): Section {
  const lines = entries.flatMap(({ change, targets }) => {
    const text = describeDrift(change);
    return text ? `- ${code(change.id)}${where(targets, code)}: ${prose(text)}` : [];
  });
  const heading = command === "plan" ? "Drift that the merge will undo" : "Drift";
  return section(`#### ${heading}\n`, "drifted resource", lines);
}

export function notes(targets: TargetResult[], where: Where): Section {
  const unchecked = ({ changes }: TargetResult): string[] =>
    grouped(
      changes.flatMap((change) => change.unchecked ?? []),
      String,
    ).map(([reason, group]) => `${plural(group.length, "change")}, because the server could not be asked: ${reason}`);
  const kinds: Record<string, (target: TargetResult) => string[]> = {
    Skipped: ({ reason, unaffected }) => (reason && !unaffected ? [reason] : []),
    Limited: ({ limited }) => (limited ? [limited] : []),
    Unfinished: ({ unfinished }) => (unfinished ? [describeUnfinished(unfinished)] : []),
    Unchecked: unchecked,
  };
  const lines = Object.entries(kinds).flatMap(([label, textsOf]) =>
    saidOf(targets, textsOf).map(([text, names]) => noteLine(`**${label}**${where(names, code)}`, text)),
  );
  return section("#### Notes\n", "note", lines);
}

function table(noun: string, head: string[], rows: string[][]): Section {
  return section(`${tableRow(head)}\n${tableRow(head.map(() => "---"))}`, noun, rows.map(tableRow));
}

/** Targets with the same outcome share their rows. */
export function counts({ command, targets }: Result, where: Where): Section {
  const groups = grouped(targets, (target) => JSON.stringify([describeOutcome(target, command), target.summary]));
  const columns = targets.some(({ summary }) => summary.length > 0) ? ["Added", "Updated", "Deleted"] : [];
  const items = groups.map(([first, group]) => {
    const names = where(group.map(formatTarget), code).replace(" on ", "") || code(formatTarget(first));
    const kinds = first.summary.map(({ kind, added, updated, deleted }) =>
      tableRow(["", code(kind), ...[added, updated, deleted].map((count) => (count ? String(count) : ""))]),
    );
    const top = tableRow([names, `**${describeOutcome(first, command)}**`, ...columns.map(() => "")]);
    return { text: [top, ...kinds].join("\n"), count: group.length };
  });
  return { ...table("target", ["Target", "Result", ...columns], []), items };
}

export function releases(targets: TargetResult[]): Section {
  const rows = targets.flatMap((target) =>
    (target.releases ?? []).map((release) => [code(formatTarget(target)), ...releaseRow(release).map(prose)]),
  );
  return table("release", ["Target", ...RELEASE_COLUMNS], rows);
}

export function health(targets: TargetResult[]): Section {
  const rows = targets.flatMap((target) =>
    (target.health ?? [])
      .filter(({ state }) => state !== "ready")
      .map(({ id, state, message = "" }) => [code(formatTarget(target)), code(id), state, prose(message)]),
  );
  return table("resource", ["Target", "Resource", "Health", "Message"], rows);
}
