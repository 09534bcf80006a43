import type { KubeObject } from "@fairlead/kube";
import { fail, groupKind, type Resource } from "@fairlead/model";
import { JOB } from "./kinds.ts";
import { sharedAnnotation } from "./labels.ts";

export type HookEvent = "install" | "upgrade" | "rollback" | "delete";
export type HookPhase = `${"pre" | "post"}-${HookEvent}`;

export interface Hook {
  phases: HookPhase[];
  weight: number;
  deleteWhen: string[];
}

const PHASE = /^(pre|post)-(install|upgrade|rollback|delete)$/;
const SHORTHANDS: Record<string, string[]> = {
  "pre-apply": ["pre-install", "pre-upgrade"],
  "post-apply": ["post-install", "post-upgrade"],
  // Tests belong to `helm test`, never to a release.
  test: [],
  "test-success": [],
};
const DELETE_POLICIES = ["before-hook-creation", "hook-succeeded", "hook-failed"];

function words(list: string | undefined): string[] {
  return (list ?? "").split(/\s*,\s*/).filter(Boolean);
}

/** Undefined for an ordinary resource. An annotation that is not understood is an error, never ignored. */
export function hookOf({ id, attributes, place }: Resource): Hook | undefined {
  const { annotations } = (attributes as KubeObject).metadata;
  const listed = sharedAnnotation(annotations, "hook");
  if (listed === undefined) return undefined;
  const refuse = (message: string): never => fail("unsupported-hook", message, { id, place });

  const phases = words(listed).flatMap((word) => (Object.hasOwn(SHORTHANDS, word) ? (SHORTHANDS[word] ?? []) : word));
  const unknown = phases.find((phase) => !PHASE.test(phase));
  if (unknown || !listed) {
    refuse(
      `The hook "${unknown ?? ""}" is unknown. Use pre- or post- with apply, install, upgrade, rollback or delete.`,
    );
  }
  const weight = Number(sharedAnnotation(annotations, "hook-weight") ?? 0);
  if (!Number.isInteger(weight)) refuse("The hook-weight annotation must be a whole number.");
  const deleteWhen = words(sharedAnnotation(annotations, "hook-delete-policy"));
  const policy = deleteWhen.find((word) => !DELETE_POLICIES.includes(word));
  if (policy) refuse(`The hook-delete-policy "${policy}" is unknown. Use ${DELETE_POLICIES.join(", ")}.`);
  return { phases: phases as HookPhase[], weight, deleteWhen };
}

/** Only these do work and come to an end. Other hooks are there for them to use. */
export function runsToEnd(object: KubeObject): boolean {
  return [JOB, "Pod"].includes(groupKind(object));
}
