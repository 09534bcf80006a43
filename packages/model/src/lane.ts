import { identityOf } from "./id.ts";
import { memo } from "./memo.ts";
import type { ResourceType, Step } from "./spec.ts";

/** Where a step's resources go. Each lane of a target has a runtime of its own. */
export interface Lane {
  /** Absent: `Kubernetes`. */
  type?: ResourceType;
  /** A kubeconfig context. Absent: the target's. */
  context?: string;
}

/** A resource of one target. Its id alone is not enough, since two of the target's clusters may hold the same. */
export interface Located {
  id: string;
  context?: string;
}

/** The id, with its context if that is not the target's. Approvals go by this. */
export function locatedId({ id, context }: Located): string {
  return context === undefined ? id : `${id} in ${context}`;
}

/** Equal for two records or changes of one resource. */
export function locatedIdentity(resource: Located): string {
  return identityOf(locatedId(resource));
}

/** How many steps come before each. */
export function depthsOf(steps: Step[]): (name: string) => number {
  const depths = new Map<string, number>();
  const byName = new Map(steps.map((step) => [step.name, step]));
  const depthOf = (name: string): number =>
    memo(depths, name, () => Math.max(-1, ...(byName.get(name)?.dependsOn ?? []).map(depthOf)) + 1);
  return depthOf;
}
