import type { Change, ObjectChange, ObjectReference, ObjectSummary, ObjectTreeNode, Trace } from "@fairlead/model";
import { plural } from "./wording.ts";

/** As `replaces 6 Pods, 2 at a time`. With no prediction, as in an offline plan, only that it restarts is known. */
export function describePrediction({ prediction, restarts }: Pick<Change, "prediction" | "restarts">): string {
  if (!prediction) return restarts ? "replaces its Pods" : "";
  const { description, unpredicted, initialObjectTree } = prediction;
  const owned = initialObjectTree?.secondaries?.length;
  const known =
    description || (unpredicted && (restarts ? "replaces its Pods" : owned && `owns ${plural(owned, "object")}`));
  return [known, unpredicted && `not predicted: ${unpredicted}`].filter(Boolean).join("; ");
}

/** Where nothing is predicted, what the object owns today is shown instead. */
export function todaysTree({ prediction }: Pick<Change, "prediction">): string[] {
  const tree = prediction?.unpredicted && !prediction.description ? prediction.initialObjectTree : undefined;
  return tree?.secondaries ? treeLines(tree) : [];
}

export function nameOf({ kind, name }: ObjectReference): string {
  return `${kind}/${name}`;
}

export interface TimelineRow {
  /** Since the first change, as `+1.2s`. */
  time: string;
  object: string;
  text: string;
  failure: boolean;
}

function rowOf({ timestamp, objectReference, ...change }: ObjectChange, start: number): TimelineRow {
  return {
    time: timestamp ? `+${((Date.parse(timestamp) - start) / 1000).toFixed(1)}s` : "",
    object: nameOf(objectReference),
    text: change.localDescription ?? change.description,
    failure: change.failure === true,
  };
}

/** What every front end shows of a trace. All its text is the cluster's or the user's, so escape it. */
export interface Timeline {
  /** Only of a trace that did not end well: Pods meet passing warnings in most rollouts. */
  firstFailure?: TimelineRow;
  rows: TimelineRow[];
  /** As `Pod: 2 added, 2 deleted`. */
  summary: string;
  notes: string[];
}

function describeSummary({ objectType, changeSummary }: ObjectSummary): string[] {
  const counts = Object.entries(changeSummary ?? {}).map(([verb, count]) => `${count} ${verb}`);
  return counts.length > 0 ? [`${objectType.kind}: ${counts.join(", ")}`] : [];
}

/** Past `maxRows`, the middle is left out. */
export function timelineOf(trace: Trace, maxRows: number = Infinity): Timeline {
  const { changes, state, message, lacks = [], summary } = trace;
  const start = Math.min(...changes.map(({ timestamp }) => Date.parse(timestamp ?? "")));
  const all = changes.map((change) => rowOf(change, start));
  const rows = all.filter((_, at) => at < maxRows / 2 || at >= all.length - maxRows / 2);
  const omitted = (trace.omitted ?? 0) + all.length - rows.length;
  const verdict = state === "failed" ? { time: "", object: trace.id, text: message ?? "", failure: true } : undefined;
  return {
    firstFailure:
      state === "ready" || state === "deleted" ? undefined : (all.find(({ failure }) => failure) ?? verdict),
    rows,
    summary: summary.objectSummaries.flatMap(describeSummary).join("; "),
    notes: [
      ...(omitted > 0 ? [`Left out: ${plural(omitted, "change")}.`] : []),
      ...lacks.map((lack) => `Incomplete: ${lack.replace(/\.$/, "")}.`),
    ],
  };
}

/** Failures first, the earliest on top. */
export function byUrgency(traces: Trace[]): Trace[] {
  const rank = ({ state, changes }: Trace): number =>
    state === "failed"
      ? (changes.find(({ failure }) => failure)?.revision ?? Number.MAX_SAFE_INTEGER)
      : Number.MAX_VALUE;
  return traces.toSorted((one, other) => rank(one) - rank(other));
}

/** More happened than the write that the list of changes shows. */
export function isEventful({ state, changes }: Trace): boolean {
  return changes.length > 1 || (state === "failed" && changes.length > 0);
}

export function treeLines({ primary, secondaries = [], omitted }: ObjectTreeNode): string[] {
  const branches = [...secondaries.map(treeLines), ...(omitted ? [[`and ${omitted} more`]] : [])];
  return [
    nameOf(primary),
    ...branches.flatMap((lines, index) => {
      const [fork, stem] = index === branches.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
      return lines.map((line, at) => (at === 0 ? fork : stem) + line);
    }),
  ];
}

export function rowLines(rows: TimelineRow[]): string[] {
  const [timeWidth, objectWidth] = (["time", "object"] as const).map((field) =>
    rows.reduce((width, row) => Math.max(width, row[field].length), 0),
  ) as [number, number];
  return rows.map(
    ({ time, object, text, failure }) =>
      `${failure ? "!" : " "} ${time.padStart(timeWidth)}  ${object.padEnd(objectWidth)}  ${text}`,
  );
}
