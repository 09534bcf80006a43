import type { Fence } from "./backend.ts";
import type { TargetEvent } from "./events.ts";
import type { Masker } from "./masker.ts";

/** On an app's Deployment: its `CanaryStrategy`, as JSON. */
export const STRATEGY_ANNOTATION = "fairlead.dev/canary";
/** On an app's Pods: `active`, or `target` for those of a canary. */
export const ROLE_LABEL = "fairlead.dev/role";

export interface CanaryQuery {
  name: string;
  query: string;
  min?: number;
  max?: number;
}

export interface CanaryStrategy {
  traffic: "replicas" | "gateway" | "istio";
  /** In percentage points. */
  step: number;
  interval: string;
  prometheus?: { url: string; queries: CanaryQuery[] };
}

/** One version of an app: a build plus its config. */
export interface AppRelease {
  /** The image. */
  build: string;
  /** A keyed digest of the Pods' template and of the Secrets and ConfigMaps that they use. Absent for the active one. */
  config?: string;
  role: "active" | "target" | "bad" | "";
  state: "new" | "canarying" | "releasing" | "released" | "retiring" | "retired" | "failed" | "bad" | "halted";
  trafficPercentage: number;
  numDesired: number;
  numReady: number;
  numAvailable: number;
  podErrors?: { pod: string; reason: string; message: string }[];
}

export interface CanaryStatus {
  /** Of the app's Deployment. */
  id: string;
  paused?: true;
  /** The release that served before the ramp. */
  previous: AppRelease;
  /** The release that is, or was, ramped. */
  next: AppRelease;
}

const CANARY_COMMANDS = ["pause", "promote", "abort"] as const;
export type CanaryCommand = (typeof CANARY_COMMANDS)[number];

export function isCanaryCommand(command: string): command is CanaryCommand {
  return CANARY_COMMANDS.some((known) => known === command);
}

export interface Steering {
  /** `resume` lifts a pause, and the mark of a bad release. `show` only reads. */
  command: CanaryCommand | "resume" | "show";
  /** Given once the caller holds the lock: an abort is then carried out, and not just left for a run to find. */
  fence?: Fence;
  timeoutMs: number;
  masker: Masker;
  signal: AbortSignal;
  emit(event: TargetEvent): void;
}

/** An app that a command applied to. */
export interface Steered {
  id: string;
  /** Absent after `resume`. */
  status?: CanaryStatus;
}
