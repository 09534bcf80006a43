/** What a ramp may do with an app's Pods. */
export interface Fleet {
  /** How many Pods carry all of the traffic. */
  desired: number;
  /**
   * - `weights`: a router divides the traffic, and the active Pods all stay.
   * - `swap`: Pods share it evenly, and active ones make way for the canary's.
   * - `surge`: Pods share it evenly, but the active ones are an autoscaler's, so the canary only adds to them.
   */
  method: "weights" | "swap" | "surge";
  /** For `surge`: the autoscaler's maximum. */
  ceiling?: number;
}

export interface Allotment {
  active: number;
  /** The canary's part of the traffic, in percent. */
  weight: number;
}

/** The weights to pass through. A surge ends short of 100, since the active Pods never go. */
export function stepsOf(step: number, method: Fleet["method"]): number[] {
  const weights = Array.from({ length: Math.ceil(100 / step) }, (_, index) => Math.min(100, (index + 1) * step));
  return method === "surge" && weights.length > 1 ? weights.slice(0, -1) : weights;
}

/** How many Pods the canary needs for a step. */
export function canaryPods(weight: number, { desired, method, ceiling = 0 }: Fleet): number {
  if (weight === 0) return 0;
  if (method !== "surge") return Math.ceil((desired * weight) / 100);
  const room = Math.max(desired, ceiling - desired);
  return Math.max(1, Math.min(room, Math.floor((desired * weight) / (100 - weight))));
}

export function shareOf(canary: number, active: number): number {
  return canary === 0 ? 0 : Math.round((100 * canary) / (canary + active));
}

/** As near to `weight` as the canary's ready Pods allow, with enough active Pods to make up the capacity. */
export function allot(weight: number, ready: number, { desired, method }: Fleet): Allotment {
  if (method === "weights") return { active: desired, weight: Math.min(weight, Math.floor((100 * ready) / desired)) };
  const fairShare = Math.ceil((desired * (100 - weight)) / 100);
  const active = method === "surge" ? desired : Math.max(desired - ready, fairShare);
  return { active, weight: shareOf(ready, active) };
}

/** On the way back the canary keeps only the Pods, and the weight, that the active ones cannot yet make up for. */
export function recede(
  now: { canary: number; weight: number },
  activeReady: number,
  { desired }: Fleet,
): { canary: number; weight: number } {
  const missing = Math.max(0, desired - activeReady);
  const canary = Math.min(now.canary, missing);
  return { canary, weight: canary === 0 ? 0 : Math.min(now.weight, Math.floor((100 * canary) / desired)) };
}
