import type { AppRelease, CanaryStatus } from "@fairlead/model";
import type { LiveApp, Pods, Sighting } from "./app.ts";
import { shareOf } from "./arithmetic.ts";
import type { RampState } from "./state.ts";

export type Stage = RampState["state"] | "released" | "bad";
type Standing = Pick<AppRelease, "role" | "state">;

const SERVING: Standing = { role: "active", state: "released" };
const STANDINGS: Record<Stage, [previous: Standing, next: Standing]> = {
  canarying: [SERVING, { role: "target", state: "canarying" }],
  releasing: [
    { role: "", state: "retiring" },
    { role: "active", state: "releasing" },
  ],
  released: [{ role: "", state: "retired" }, SERVING],
  failed: [SERVING, { role: "bad", state: "failed" }],
  bad: [SERVING, { role: "bad", state: "bad" }],
};

function counts(pods: Pods | undefined): Pick<AppRelease, "numDesired" | "numReady" | "numAvailable"> {
  return { numDesired: pods?.wanted ?? 0, numReady: pods?.ready ?? 0, numAvailable: pods?.available ?? 0 };
}

export function statusOf(
  { id, access: { masker } }: LiveApp,
  ramp: RampState,
  { active, canary, request }: Sighting,
  stage: Stage = ramp.state,
  podErrors: NonNullable<AppRelease["podErrors"]> = [],
): CanaryStatus {
  const [previous, next] = STANDINGS[stage];
  const done = stage === "released";
  const ramped = ramp.method === "weights" ? ramp.weight : shareOf(canary.available, active.available);
  const share = done ? 100 : stage === "bad" ? 0 : ramped;
  return {
    id,
    ...(stage === "canarying" && request === "pause" && { paused: true }),
    previous: {
      build: masker.text(ramp.previousBuild),
      ...previous,
      ...(previous === SERVING && active.wanted === 0 && { state: "halted" }),
      trafficPercentage: 100 - share,
      ...counts(done ? undefined : active),
    },
    next: {
      build: masker.text(ramp.build),
      config: ramp.config,
      ...next,
      ...(stage === "canarying" && ramp.step === 0 && { state: "new" }),
      trafficPercentage: share,
      ...counts(done ? active : canary),
      ...(podErrors.length > 0 && {
        podErrors: podErrors.map((error) => ({ ...error, message: masker.text(error.message) })),
      }),
    },
  };
}

export async function announce(
  app: LiveApp,
  ramp: RampState,
  stage?: Stage,
  podErrors?: AppRelease["podErrors"],
): Promise<CanaryStatus> {
  const canary = statusOf(app, ramp, await app.look(), stage, podErrors);
  app.access.emit({ type: "canary", canary });
  return canary;
}
