import { type Command, type DryRunResult, locatedId, type Trace } from "@fairlead/model";
import type picocolors from "picocolors";
import { oneLine, printable } from "./printable.ts";
import { byUrgency, describePrediction, isEventful, rowLines, timelineOf, treeLines } from "./timeline.ts";

type Colors = ReturnType<typeof picocolors.createColors>;

const ROWS_AFTER_A_RELEASE = 20;

function indented(lines: string[]): string[] {
  return lines.map((line) => `    ${oneLine(line)}`);
}

function dryRunLines({ phase, specDiff, plan }: DryRunResult): string[] {
  if (phase === "Failed") return [];
  if (!specDiff) return ["    The desired spec changes nothing."];
  return [
    ...indented(printable(specDiff).split("\n")),
    ...indented([`Predicted: ${describePrediction({ prediction: plan }) || "no Pod comes or goes"}`]),
    ...indented(plan.objectTree && !plan.unpredicted ? treeLines(plan.objectTree) : []),
  ];
}

function traceLines(trace: Trace, whole: boolean, colors: Colors): string[] {
  const { firstFailure, rows, summary, notes } = timelineOf(trace, whole ? Infinity : ROWS_AFTER_A_RELEASE);
  const { state, message, objectTree, dryRunResult } = trace;
  const title = `${locatedId(trace)}: ${state}${message && state !== "failed" ? `, ${message}` : ""}`;
  return [
    `  ${colors.bold(oneLine(title))}`,
    ...indented(firstFailure ? [`First failure: ${firstFailure.object}: ${firstFailure.text}`] : []).map(colors.red),
    ...indented(rowLines(rows)).map((line, at) => (rows[at]?.failure ? colors.red(line) : line)),
    ...indented(whole && objectTree?.secondaries ? treeLines(objectTree) : []),
    ...indented([...(summary && rows.length > 1 ? [summary] : []), ...notes]).map(colors.dim),
    ...(dryRunResult ? dryRunLines(dryRunResult) : []),
  ];
}

/** A block of lines for each trace. After a release, only for those that failed. */
export function traceBlocks(traces: Trace[], command: Command, colors: Colors): string[][] {
  const whole = command === "trace";
  const shown = traces.filter((trace) => whole || (trace.state === "failed" && isEventful(trace)));
  return byUrgency(shown).map((trace) => traceLines(trace, whole, colors));
}
