import { app } from "./app/index.ts";
import { command } from "./command/index.ts";
import { helm } from "./helm/index.ts";
import { helmRelease } from "./helm-release/index.ts";
import { kustomize } from "./kustomize/index.ts";
import { manifests } from "./manifests/index.ts";
import { module } from "./module/index.ts";
import type { StepKind } from "./step-kind.ts";
import { terraform } from "./terraform/index.ts";

export const STEP_KINDS = { manifests, kustomize, helm, helmRelease, command, app, module, terraform } satisfies Record<
  string,
  StepKind
>;

export type StepKindName = keyof typeof STEP_KINDS;

/** A valid step has exactly one. */
export function kindsOf(step: object): StepKindName[] {
  return (Object.keys(STEP_KINDS) as StepKindName[]).filter((kind) => kind in step);
}
