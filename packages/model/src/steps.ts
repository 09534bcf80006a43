import type { Step } from "./spec.ts";

/** The steps that `keep` accepts. One that waited for a dropped step waits for what that step waited for. */
export function keepSteps<Kept extends Pick<Step, "name" | "dependsOn">>(
  steps: Kept[],
  keep: (step: Kept) => boolean,
): Kept[] {
  const dropped = new Map(steps.filter((step) => !keep(step)).map(({ name, dependsOn }) => [name, dependsOn]));
  if (dropped.size === 0) return steps;
  const standIns = (name: string): string[] => dropped.get(name)?.flatMap(standIns) ?? [name];
  return steps
    .filter(({ name }) => !dropped.has(name))
    .map((step) => ({ ...step, dependsOn: [...new Set(step.dependsOn.flatMap(standIns))] }));
}

export function hasTag({ name, tags = [] }: Pick<Step, "name" | "tags">, tag: string): boolean {
  return name === tag || tags.includes(tag);
}

/** Whether the step's source is at or below `folder`, which is relative to the project. */
export function isInFolder({ deploymentDir }: Pick<Step, "deploymentDir">, folder: string): boolean {
  const parts = (path: string): string[] => path.split("/").filter((part) => part !== "" && part !== ".");
  return deploymentDir !== undefined && parts(folder).every((part, index) => parts(deploymentDir)[index] === part);
}
