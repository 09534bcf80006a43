import type { CanaryStatus } from "./canary.ts";
import type { Graph, Link } from "./graph.ts";
import type { HelmReleaseResult } from "./helm-release.ts";
import type { TargetRef } from "./id.ts";
import type { SeenImage } from "./images.ts";
import type { Json } from "./json.ts";
import type { Problem } from "./problem.ts";
import type { Hold, Release } from "./release.ts";
import type { Resource } from "./spec.ts";
import type { Prediction, Trace } from "./trace.ts";

export const COMMANDS = [
  "render",
  "plan",
  "apply",
  "rollback",
  "resume",
  "pause",
  "promote",
  "abort",
  "destroy",
  "releases",
  "validate",
  "drift",
  "graph",
  "trace",
  "unlock",
  "migrate",
] as const;
export type Command = (typeof COMMANDS)[number];

export const WRITING_COMMANDS: readonly Command[] = [
  "apply",
  "rollback",
  "resume",
  "pause",
  "promote",
  "abort",
  "destroy",
  "unlock",
  "migrate",
];

/** `orphan`: it left the spec but stays in the cluster. `hook`: it is run. */
export type Action = "create" | "update" | "replace" | "delete" | "orphan" | "hook";

export interface FieldChange {
  /** As `spec.template.spec.containers[name=web].image`. */
  path: string;
  /** Absent when the field is added. */
  before?: Json;
  /** Absent when the field is removed. */
  after?: Json;
  /** Set when the cluster moved away from the last release here, and the apply undoes that. */
  drift?: { manager?: string };
}

export interface Change {
  id: string;
  action: Action;
  step: string;
  /** The step's kubeconfig context, if that is not the target's. */
  context?: string;
  /** Why the server could not be asked. */
  unchecked?: string;
  /** Why it is replaced, ramped, kept as an orphan or run, or what a deletion takes with it. */
  reason?: string;
  /** Whom a live object is taken over from: field managers, or another target. */
  adoptedFrom?: string;
  /** Set when git did not change the resource: the whole change undoes drift. */
  drift?: true;
  /** An apply refuses to start while this is set. It says how to approve the change. */
  blocked?: string;
  /** Set on a deletion, replacement or orphan that takes data with it, and so needs approval. */
  needsApproval?: true;
  /** Set when it replaces the Pods of a workload. */
  restarts?: true;
  /** In a plan: what the controllers will do about it. */
  prediction?: Prediction;
  /** What an RBAC object allows that it did not before, as `get, list on secrets`. */
  grants?: string[];
  /** On the creation of a hash-suffixed ConfigMap or Secret: the deleted one of that name, and the diff from it. */
  succeeds?: { id: string; diff: string };
  /** A keyed hash of what is written, for a change whose diff is masked or unchecked. */
  seal?: string;
  /** Empty when the whole object comes or goes. */
  fields: FieldChange[];
  /** Unified hunks of YAML, with no file header. Empty for an orphan. */
  diff: string;
}

export interface KindSummary {
  kind: string;
  added: number;
  /** Updated or replaced. */
  updated: number;
  deleted: number;
}

export interface ResourceHealth {
  id: string;
  context?: string;
  state: "ready" | "progressing" | "failed";
  message?: string;
  /** For a Terraform resource: its provider's id, and the ids of the resources that it was made from. */
  cloudId?: string;
  dependsOn?: string[];
}

export interface TargetResult extends TargetRef {
  /** The project's folder, relative to the repository's root. */
  path: string;
  environment?: string;
  status: "succeeded" | "failed" | "skipped";
  /** Why it was skipped. */
  reason?: string;
  /** It was skipped because nothing that it reads has changed since `affectedSince`. */
  unaffected?: true;
  /** Why this result does not speak for the whole target: a selection of steps, images only, or no wait. */
  limited?: string;
  seenImages?: SeenImage[];
  /** Of the rendered objects and their images, in a run that was given an `objectsKey`. */
  objectsHash?: string;
  /** The release that this run made, or the current one when an apply had nothing to do. */
  revision?: number;
  /** The revision that `onFailure: rollback` restored. */
  rolledBackTo?: number;
  hold?: Hold;
  /** The revision of a failed or killed release that the next apply finishes, even with no changes. */
  unfinished?: number;
  /** A plan lists what would happen. A command that writes lists what it did. */
  changes: Change[];
  /** What a failed or skipped apply planned but did not do. */
  notApplied?: Change[];
  summary: KindSummary[];
  resources?: (Pick<Resource, "id" | "type" | "step" | "attributes"> & { context?: string })[];
  releases?: Release[];
  /** As a plan found them, or as a command that writes left them. */
  helmReleases?: HelmReleaseResult[];
  health?: ResourceHealth[];
  graph?: Graph;
  /** In a small plan: how its changes depend on each other. */
  links?: Link[];
  /** The ramps that `pause`, `promote` or `abort` acted on, or that `releases` found under way. */
  canaries?: CanaryStatus[];
  /** One for each root object. */
  traces?: Trace[];
  errors: Problem[];
  warnings: Problem[];
}

/** What every command returns, already masked. It is the `--json` document and the Action's result file. */
export interface Result {
  command: Command;
  commit?: string;
  /** Those that belong to no target. */
  errors: Problem[];
  targets: TargetResult[];
}

export function hasFailed({ errors, targets }: Result): boolean {
  return errors.length > 0 || targets.some(({ status }) => status === "failed");
}

export function writes({ action }: Change): boolean {
  return action !== "orphan";
}

/** Whether something would be, or was, written. */
export function hasChanges({ targets }: Result): boolean {
  return targets.some(({ changes, unfinished }) => unfinished !== undefined || changes.some(writes));
}
