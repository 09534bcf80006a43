import { locatedId, type TargetResult } from "@fairlead/model";
import { chartLines } from "../graph.ts";
import { fenced, folded } from "./quote.ts";

/** The changed part of the graph, where all the targets that change have the same small one. */
export function picture(targets: TargetResult[]): string {
  const charts = targets
    .filter(({ changes }) => changes.length > 0)
    .map(({ changes, links }) => {
      const notes = new Map(changes.map((change) => [locatedId(change), change.action]));
      return links && ["flowchart LR", ...chartLines(links, notes)].join("\n");
    });
  const [chart, ...others] = new Set(charts);
  return chart && others.length === 0
    ? `${folded("How the changes depend on each other", fenced(chart, "mermaid"))}\n\n`
    : "";
}
