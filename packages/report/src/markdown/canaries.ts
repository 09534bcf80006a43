import { type CanaryStatus, formatTarget, parseId, type TargetRef } from "@fairlead/model";
import { clip, code, tableRow } from "./quote.ts";

const MAX_ROWS = 50;
const MAX_CELL_CHARACTERS = 100;

/** Where each ramp of a run stands, and how to steer it. */
export function formatCanaries(ramps: (TargetRef & { canary: CanaryStatus })[]): string {
  const rows = ramps.slice(0, MAX_ROWS).map((ramp) => {
    const { id, paused, next } = ramp.canary;
    const names = [formatTarget(ramp), parseId(id).name, next.build].map((text) =>
      code(clip(text, MAX_CELL_CHARACTERS)),
    );
    const state = paused ? "paused" : next.state;
    return [...names, state, `${next.trafficPercentage}%`, `${next.numAvailable} of ${next.numDesired}`];
  });
  const head = ["Target", "App", "Build", "State", "Traffic", "Ready Pods"];
  return [
    "### Fairlead: canary under way",
    [head, head.map(() => "---"), ...rows].map(tableRow).join("\n"),
    ...(ramps.length > MAX_ROWS ? [`And ${ramps.length - MAX_ROWS} more.`] : []),
    "Write `/fairlead pause`, `/fairlead promote` or `/fairlead abort`, with optional target names.",
  ].join("\n\n");
}
