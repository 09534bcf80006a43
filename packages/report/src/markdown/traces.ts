import { formatTarget, locatedId, parseId, type Result, type Trace } from "@fairlead/model";
import { oneLine } from "../printable.ts";
import {
  byUrgency,
  describePrediction,
  isEventful,
  nameOf,
  rowLines,
  timelineOf,
  todaysTree,
  treeLines,
} from "../timeline.ts";
import { grouped } from "./entries.ts";
import { code, fenced, folded, htmlCode, prose } from "./quote.ts";
import type { Section } from "./section.ts";
import type { Where } from "./where.ts";

const MAX_UNFOLDED_LINES = 10;
const WORKLOADS_A_LINE = 20;
const ROWS_IN_A_COMMENT = 40;

/** What the controllers will do. Workloads that read the same share a line. */
export function predictions({ targets }: Result, where: Where): Section {
  const all = targets.flatMap((target) =>
    target.changes.flatMap((change) => {
      const line = describePrediction(change);
      const tree = todaysTree(change);
      return line ? { name: code(nameOf(parseId(change.id))), line, tree, target: formatTarget(target) } : [];
    }),
  );
  const workloads = grouped(all, ({ name, line }) => name + line).map(([first, group]) => ({
    ...first,
    place: where([...new Set(group.map(({ target }) => target))], code),
  }));
  const items = grouped(
    workloads,
    ({ name, line, place, tree }) => line + place + (tree.length > 0 ? name : ""),
  ).flatMap(([{ line, place, tree }, group]) =>
    Array.from({ length: Math.ceil(group.length / WORKLOADS_A_LINE) }, (_, index) => {
      const names = group.slice(index * WORKLOADS_A_LINE, (index + 1) * WORKLOADS_A_LINE).map(({ name }) => name);
      const today = tree.length > 0 ? `\n${fenced(tree.map(oneLine).join("\n"), "text")}` : "";
      const text = `- ${names.join(", ")}${place}: ${group.length > 1 ? "each " : ""}${prose(line)}`;
      return { text: text.replace("each not ", "not ") + today.replaceAll("\n", "\n  "), count: names.length };
    }),
  );
  const frame = (text: string): string =>
    `#### What it sets off\n\n${items.length > MAX_UNFOLDED_LINES ? folded(`${workloads.length} objects`, text) : text}`;
  return { frame, items, noun: "prediction" };
}

function timelineText(trace: Trace, target: string, maxRows: number): string {
  const { firstFailure, rows, summary, notes } = timelineOf(trace, maxRows);
  const title = `${htmlCode(locatedId(trace))}${target && ` on ${htmlCode(target)}`}: ${trace.state}`;
  const tree = trace.objectTree?.secondaries && rows.length === 0 ? treeLines(trace.objectTree) : [];
  const body = fenced([...rowLines(rows), ...tree, "", summary, ...notes].map(oneLine).join("\n"), "text");
  const headline = firstFailure && `**First failure:** ${code(firstFailure.object)}: ${code(firstFailure.text)}\n\n`;
  return `${headline ?? ""}${folded(title, body)}\n`;
}

/** A folded timeline for each root that a controller acted on, under its first failure. */
export function timelines({ command, targets }: Result, whole: boolean): Section {
  const owners = new Map(targets.flatMap((target) => (target.traces ?? []).map((trace) => [trace, target] as const)));
  const items = byUrgency([...owners.keys()].filter((trace) => command === "trace" || isEventful(trace))).map(
    (trace) => {
      const target = targets.length > 1 && owners.get(trace);
      return {
        text: timelineText(trace, target ? formatTarget(target) : "", whole ? Infinity : ROWS_IN_A_COMMENT),
        count: 1,
      };
    },
  );
  return { frame: (text) => `#### Timeline\n\n${text.trimEnd()}`, items, noun: "timeline" };
}
