import {
  type Action,
  type Change,
  type Command,
  dumpYaml,
  formatTarget,
  hasFailed,
  type Problem,
  type Result,
  type TargetResult,
} from "@fairlead/model";
import picocolors from "picocolors";
import { treeLines } from "./graph.ts";
import { oneLine, printable } from "./printable.ts";
import { traceBlocks } from "./terminal-traces.ts";
import { describePrediction, todaysTree } from "./timeline.ts";
import {
  ACTIONS,
  describeCanary,
  describeHold,
  describeOutcome,
  describeUnfinished,
  labelsOf,
  RELEASE_COLUMNS,
  releaseRow,
} from "./wording.ts";

type Colors = ReturnType<typeof picocolors.createColors>;
type Color = "green" | "yellow" | "red" | "cyan";

const ACTION_COLORS: Record<Action, Color> = {
  create: "green",
  update: "yellow",
  replace: "red",
  delete: "red",
  orphan: "yellow",
  hook: "cyan",
};
const DIFF_COLORS: Record<string, Color> = { "+": "green", "-": "red", "@": "cyan" };
const STATUS_COLORS: Record<TargetResult["status"], Color> = { succeeded: "green", failed: "red", skipped: "yellow" };

function table([head = [], ...rows]: string[][], colors: Colors): string[] {
  if (rows.length === 0) return [];
  const cells = [head.map((title) => title.toUpperCase()), ...rows].map((row) => row.map(oneLine));
  const widths = head.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells.map((row, index) => {
    const line = `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd();
    return index === 0 ? colors.dim(line) : line;
  });
}

function changeLines(change: Change, colors: Colors, withDiff: boolean): string[] {
  const title = `${ACTIONS[change.action].sign} ${change.action} ${oneLine(change.id)}`;
  const { grants, succeeds } = change;
  const facts = Object.entries({
    grants: grants?.join("; "),
    "sets off": describePrediction(change),
    succeeds: succeeds?.id,
  });
  const labels = [...labelsOf(change), ...facts.flatMap(([label, text]) => (text ? { label, text } : []))].map(
    ({ label, text }) => `      ${colors[label === "blocked" ? "red" : "yellow"](label)}: ${oneLine(text)}`,
  );
  const diff =
    withDiff && change.diff
      ? printable(succeeds?.diff ?? change.diff)
          .trimEnd()
          .split("\n")
      : [];
  const coloured = diff.map((line) => {
    const color = DIFF_COLORS[line.charAt(0)];
    return `      ${color ? colors[color](line) : line}`;
  });
  const tree = todaysTree(change).map((line) => `        ${oneLine(line)}`);
  return [`  ${colors[ACTION_COLORS[change.action]](title)}`, ...labels, ...tree, ...coloured];
}

function targetText(target: TargetResult, command: Command, colors: Colors, diffs: boolean): string {
  const { changes, notApplied = [], summary, releases = [], health = [], reason, hold, unfinished } = target;
  const name = colors.bold(oneLine(formatTarget(target)));
  const outcome = colors[STATUS_COLORS[target.status]](describeOutcome(target, command));
  const notes = [
    reason,
    hold && !reason && `On hold. ${describeHold(hold)}`,
    unfinished && describeUnfinished(unfinished),
    ...(target.canaries ?? []).map(describeCanary),
  ];
  const kinds = summary.map(({ kind, added, updated, deleted }) => [kind, ...[added, updated, deleted].map(String)]);
  const states = health.map(({ id, state, message = "" }) => [state, id, message]);
  const blocks = [
    [`${name}: ${outcome}`, ...notes.flatMap((note) => (note ? `  ${colors.yellow(oneLine(note))}` : []))],
    changes.flatMap((change) => changeLines(change, colors, diffs)),
    notApplied.length > 0
      ? [colors.bold("  Not applied:"), ...notApplied.flatMap((change) => changeLines(change, colors, diffs))]
      : [],
    ...traceBlocks(target.traces ?? [], command, colors),
    table([["Kind", "Added", "Updated", "Deleted"], ...kinds], colors),
    treeLines(target.graph),
    table([RELEASE_COLUMNS, ...releases.map(releaseRow)], colors),
    table([["Health", "Resource", "Message"], ...states], colors),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join("\n")}\n` : [])).join("\n");
}

function manifests(result: Result): string {
  // Part of a render, piped into another tool, would read as a request to delete the rest.
  if (hasFailed(result)) return "";
  return result.targets
    .flatMap((target) => {
      const origin = result.targets.length > 1 ? `# ${oneLine(formatTarget(target))}\n` : "";
      return (target.resources ?? []).map(({ attributes }) => `---\n${origin}${dumpYaml(attributes)}`);
    })
    .join("");
}

/** What goes to standard output: empty, or ending in a line break. `diffs` defaults to true for `plan` and `drift`. */
export function formatTerminal(result: Result, options: { color: boolean; diffs?: boolean }): string {
  const { command, targets } = result;
  if (command === "render") return manifests(result);
  const colors = picocolors.createColors(options.color);
  const diffs = options.diffs ?? (command === "plan" || command === "drift");
  return targets.map((target) => targetText(target, command, colors, diffs)).join("\n");
}

/** Errors and warnings, for standard error: empty, or ending in a line break. */
export function formatProblems({ errors, targets }: Result, options: { color: boolean }): string {
  const colors = picocolors.createColors(options.color);
  const line = (severity: string, { message }: Problem, target?: TargetResult): string => {
    const where = target ? `${oneLine(formatTarget(target))}: ` : "";
    return `${colors.bold(severity)} ${where}${printable(message).trimEnd().replaceAll("\n", "\n  ")}\n`;
  };
  return [
    ...targets.flatMap((target) => target.warnings.map((each) => line(colors.yellow("warning:"), each, target))),
    ...errors.map((each) => line(colors.red("error:"), each)),
    ...targets.flatMap((target) => target.errors.map((each) => line(colors.red("error:"), each, target))),
  ].join("");
}
