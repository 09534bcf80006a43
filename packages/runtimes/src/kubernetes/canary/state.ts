import type { KubeObject } from "@fairlead/kube";
import type { CanaryCommand } from "@fairlead/model";
import { CANARY_REQUEST_ANNOTATION, CANARY_STATE_ANNOTATION } from "../labels.ts";
import type { Fleet } from "./arithmetic.ts";

/** Kept on the app's Deployment, where a plan sees it at no cost and a command finds it without the lock. */
export interface CanaryState {
  /** The configs of releases that failed or were aborted, oldest first. */
  bad: string[];
  /** Present from before the first temporary object is made until the last is gone. */
  ramp?: RampState;
}

export interface RampState extends Fleet {
  /** Tells this ramp from another of the same release. */
  attempt: string;
  build: string;
  config: string;
  previousBuild: string;
  /** `releasing`: it has passed, and the app's own objects are being written. `failed`: it is on its way back. */
  state: "canarying" | "releasing" | "failed";
  /** The last step whose traffic it was given. */
  step: number;
  /** The weight that it was last given, which lags `step` while Pods are unready. */
  weight: number;
  /** The ids of its temporary objects. */
  objects: string[];
  /** The ids of the HTTPRoutes that it weights. */
  routes: string[];
}

export function stateOf(deployment: KubeObject | undefined): CanaryState {
  const text = deployment?.metadata.annotations?.[CANARY_STATE_ANNOTATION];
  return text ? JSON.parse(text) : { bad: [] };
}

export function requestText(command: CanaryCommand, { attempt }: RampState): string {
  return `${command} ${attempt}`;
}

/** A request that was meant for an earlier ramp counts for nothing. */
export function requestOf(deployment: KubeObject): CanaryCommand | undefined {
  const [command, attempt] = deployment.metadata.annotations?.[CANARY_REQUEST_ANNOTATION]?.split(" ") ?? [];
  return attempt !== undefined && attempt === stateOf(deployment).ramp?.attempt
    ? (command as CanaryCommand)
    : undefined;
}
