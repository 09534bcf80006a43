import type { CanaryStatus } from "./canary.ts";
import type { TargetRef } from "./id.ts";
import type { ReleasePhase } from "./release.ts";
import type { Action, ResourceHealth, TargetResult } from "./result.ts";

export type TargetEvent =
  /** `revision` is set from `applying` or `destroying` on. */
  | { type: "phase"; phase: ReleasePhase; revision?: number }
  | { type: "lock-wait"; holder: string }
  /** The plan is made. For a command that writes, it passed every guard and is about to be carried out. */
  | { type: "planned"; changes: number }
  /** One change was carried out; for a hook, it ran to its end. */
  | { type: "changed"; id: string; action: Action }
  /** An awaited resource's health differs from what was last reported. */
  | { type: "health"; health: ResourceHealth }
  /** A canary moved, was paused, or ended. */
  | { type: "canary"; canary: CanaryStatus }
  | { type: "finished"; status: TargetResult["status"] };

/** Progress, already masked. */
export type Event = TargetEvent & TargetRef;
