import { type CanaryStrategy, fail, parseDuration, STRATEGY_ANNOTATION } from "@fairlead/model";
import type { App } from "./settings.ts";

const DEFAULT_STEP = 25;
/** One period of the default readiness probe. */
const HEALTH_INTERVAL = "5s";
/** Several scrapes, so that a rate has something to go by. */
const QUERY_INTERVAL = "1m";
/** Leaves room for `-canary` in a Service's name. */
const MAX_NAME_LENGTH = 56;

/** What tells the runtime to ramp the Deployment's changes. */
export function rolloutAnnotations({ name, rollout, ports = [] }: App): Record<string, string> {
  if (!rollout?.canary) return {};
  const { traffic = "replicas", step = DEFAULT_STEP, prometheus } = rollout.canary;
  const { interval = prometheus ? QUERY_INTERVAL : HEALTH_INTERVAL } = rollout.canary;
  parseDuration(interval);
  if (name.length > MAX_NAME_LENGTH)
    fail("invalid-name", `The name of an app with a canary may have up to ${MAX_NAME_LENGTH} characters.`);
  if (traffic !== "replicas" && !ports.some(({ protocol = "TCP" }) => protocol === "TCP"))
    fail("port-missing", `rollout.canary.traffic: ${traffic} needs a TCP port. Add one, or use traffic: replicas.`);
  const strategy: CanaryStrategy = { traffic, step, interval, prometheus };
  return { [STRATEGY_ANNOTATION]: JSON.stringify(strategy) };
}
