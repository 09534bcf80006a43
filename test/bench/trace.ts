import { services } from "./inputs.ts";
import { type Contender, installing, type Scenario, updating } from "./scenarios.ts";
import { ours, type Tool } from "./tools.ts";

/** A trace may add a tenth to an apply. */
const GOAL = 0.91;

function againstNoTrace(key: string, work: string, waits: boolean, contenderOf: (tool: Tool) => Contender): Scenario {
  const traced = ours();
  if (waits) traced.apply = traced.apply.filter((word) => word !== "--no-wait") as Tool["apply"];
  const untraced = { ...traced, name: "fairlead, no trace", settings: { trace: { enabled: false } } };
  return {
    key,
    title: `${work}, ${waits ? "until ready" : "no wait"}, against the same with no trace`,
    goals: [GOAL, GOAL],
    controllers: waits,
    contenders: [traced, untraced].map(contenderOf),
  };
}

export const TRACE: Scenario[] = [false, true].flatMap((waits) => {
  const suffix = waits ? "-wait" : "";
  return [
    againstNoTrace(`trace${suffix}`, "apply of 5 changes", waits, (tool) => updating(tool, services(200, 5))),
    againstNoTrace(`trace-first${suffix}`, "first apply", waits, (tool) => installing(tool, 200)),
  ];
});
