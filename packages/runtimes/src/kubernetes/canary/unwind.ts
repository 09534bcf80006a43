import { pause } from "@fairlead/kube";
import { type AppRelease, type CanaryStatus, fail, parseId } from "@fairlead/model";
import { poll } from "../apply/patience.ts";
import { fleetOf, type LiveApp } from "./app.ts";
import { recede } from "./arithmetic.ts";
import type { RampState } from "./state.ts";
import { announce } from "./status.ts";

/** No API says that every proxy has a new route, so what the old one led to stays for this long. */
const DRAIN_MS = 2_000;
const MAX_BAD_RELEASES = 10;

/** Hands the canary's traffic to the app's own Pods as fast as they become ready, and no faster. */
async function empty(app: LiveApp, ramp: RampState, deadline: number, reroute: boolean): Promise<void> {
  const { signal } = app.access;
  let { weight } = ramp;
  let routed = false;
  const attempt = async (): Promise<true | undefined> => {
    const seen = await app.look();
    // Until the controller has caught up, the count may include Pods that were just removed.
    if (seen.active.stale) return undefined;
    const fleet = reroute ? fleetOf(ramp, seen) : { ...ramp, desired: seen.active.wanted };
    const next = recede({ canary: seen.canary.wanted, weight }, seen.active.available, fleet);
    if (ramp.method === "weights" && (next.weight !== weight || !routed)) {
      await app.route(ramp, reroute ? next.weight : undefined);
      if (weight > 0) await pause(DRAIN_MS, signal);
      [weight, routed] = [next.weight, true];
    }
    if (next.canary < seen.canary.wanted) await app.scale(app.canary, next.canary);
    return seen.canary.wanted === 0 && seen.canary.settled ? true : undefined;
  };
  if (await poll(attempt, deadline, signal)) return;
  const message = `The Pods of ${app.id} were not ready within the timeout, so its canary still serves. Run again once they can be.`;
  fail("timeout", message, { id: app.id });
}

async function dismantle(app: LiveApp, ramp: RampState, rerouted: boolean): Promise<void> {
  if (rerouted && ramp.method === "weights") {
    await app.route(ramp, undefined);
    await pause(DRAIN_MS, app.access.signal);
  }
  await Promise.all(ramp.objects.map((id) => app.remove(id)));
  await app.save({ bad: app.state.bad });
}

/** Undoes a ramp whose release never reached the app's own objects. */
export async function retreat(app: LiveApp, deadline: number): Promise<void> {
  const ramp = app.state.ramp as RampState;
  if (ramp.method === "swap") await app.scale(app.active, ramp.desired);
  // A run may have been killed before it made the Services that weights lead to, or after it removed them.
  const services = ramp.objects.filter((id) => parseId(id).kind === "Service");
  const routable = (await Promise.all(services.map((id) => app.find(id)))).every(Boolean);
  await empty(app, ramp, deadline, routable);
  await dismantle(app, ramp, routable);
}

/** Removes what is left of a ramp once the app's own objects are written. */
export async function sweep(app: LiveApp, deadline: number): Promise<void> {
  const ramp = app.state.ramp as RampState;
  const ready = async (): Promise<true | undefined> => {
    const { active } = await app.look();
    return (active.settled && active.available === active.wanted) || undefined;
  };
  if (!(await poll(ready, deadline, app.access.signal)))
    fail("timeout", `${app.id} was not ready within the timeout, so its canary still serves.`, { id: app.id });
  await empty(app, ramp, deadline, false);
  await dismantle(app, ramp, false);
}

/** The mark comes first, so that a run which is killed on the way back is not followed by another attempt. */
export async function reject(
  app: LiveApp,
  deadline: number,
  podErrors?: AppRelease["podErrors"],
): Promise<CanaryStatus> {
  const ramp: RampState = { ...(app.state.ramp as RampState), state: "failed" };
  const bad = [...app.state.bad.filter((config) => config !== ramp.config), ramp.config].slice(-MAX_BAD_RELEASES);
  await app.save({ bad, ramp });
  await announce(app, ramp, "failed", podErrors);
  await retreat(app, deadline);
  return announce(app, ramp, "bad", podErrors);
}
