import type { Spec } from "@fairlead/model";
import type { Finding } from "../present.ts";

const MAX_DRAWN_CHANGES = 12;

export function loadGraph(): Promise<typeof import("./graph.ts")> {
  return import("./graph.ts");
}

/** For a plan that is small enough to draw. No other loads the graph's code. */
export async function changedPart({ changes = [] }: Finding, spec: Spec): Promise<Pick<Finding, "links">> {
  if (changes.length < 2 || changes.length > MAX_DRAWN_CHANGES) return {};
  const links = (await loadGraph()).linksAmong(changes, spec);
  return links.length > 0 ? { links } : {};
}
