import {
  type Action,
  type Change,
  groupOf,
  type Hold,
  type Problem,
  parseId,
  type SeenImage,
  type TargetRef,
  type TargetResult,
} from "@fairlead/model";

const MAX_MESSAGE_CHARACTERS = 20_000;

export type Reason =
  | "Progressing"
  | "ReconciliationSucceeded"
  | "ArtifactFailed"
  | "PrepareFailed"
  | "DependencyNotReady"
  | "AwaitingApproval"
  | "OnHold"
  | "DeployFailed"
  | "PruneFailed"
  | "ValidateFailed";

export interface Condition {
  status: "True" | "False" | "Unknown";
  reason: Reason;
  message: string;
  lastTransitionTime: string;
}

interface ObjectRef {
  group: string;
  version: string;
  kind: string;
  name: string;
  namespace: string;
}

interface DeploymentError {
  ref?: ObjectRef;
  error: string;
}

interface Findings {
  errors: DeploymentError[];
  warnings: DeploymentError[];
}

interface CommandResult extends Findings {
  newObjects?: ObjectRef[];
  changedObjects?: ObjectRef[];
  hookObjects?: ObjectRef[];
  orphanObjects?: ObjectRef[];
  deletedObjects?: ObjectRef[];
  seenImages?: SeenImage[];
}

interface LastResult<Detail> {
  time: string;
  /** Of the source. */
  revision?: string;
  targetName: string;
  objectsHash?: string;
  result: Detail;
  error?: string;
}

export interface DeploymentState {
  ready?: Condition;
  healthy?: Condition;
  lastAttemptedRevision?: string;
  observedGeneration?: number;
  /** The revision and generation of the last deploy that ran to its end. */
  deployed?: { revision: string; generation: number; at: number; failed: boolean; ready: Condition };
  validatedAt?: number;
  suspended?: boolean;
  /** When a deploy was last asked for by hand, and the last such request that was met. */
  requestedAt?: string;
  lastHandledReconcileAt?: string;
}

export interface TargetState {
  environment?: string;
  /** The last revision of the source that had it. */
  seenAt?: string;
  vanished?: boolean;
  ready?: Condition;
  healthy?: Condition;
  /** Of its last release, or a later one that it was found to match. */
  commit?: string;
  revision?: number;
  hold?: Hold;
  /** The plan that waits: its `items`, and a `key` for them all. */
  awaiting?: { key: string; items: string[]; run: string; commit?: string };
  /** The items of an approved plan, until it has been carried out. */
  approved?: string[];
  drift?: Change[];
  /** A ramp that can be steered, or a release that failed one. */
  canary?: "ramping" | "paused" | "bad";
  /** The last lines of a run that is under way. */
  progress?: string[];
  lastDeployResult?: LastResult<CommandResult>;
  lastPruneResult?: LastResult<CommandResult>;
  lastValidateResult?: LastResult<Findings & { ready: boolean; results: { ref: ObjectRef; message: string }[] }>;
}

export interface TargetRow extends TargetRef {
  deployment: string;
  state: TargetState;
}

/** Null removes a field. */
export type Patch<State> = { [Field in keyof State]?: State[Field] | null };

export function condition(reason: Reason, message: string, before?: Condition): Condition {
  const status = reason === "ReconciliationSucceeded" ? "True" : reason === "Progressing" ? "Unknown" : "False";
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : new Date().toISOString();
  return { status, reason, message: message.slice(0, MAX_MESSAGE_CHARACTERS), lastTransitionTime };
}

/** What is left of an approved plan after a killed or failed run needs no second approval. */
export function isApproved({ approved = [] }: TargetState, items: string[]): boolean {
  const known = new Set(approved);
  return items.every((item) => known.has(item));
}

export function messageOf(problems: Problem[]): string {
  return problems.map(({ message }) => message).join("\n");
}

export function refOf(id: string): ObjectRef {
  const { apiVersion = "", kind, name, namespace = "" } = parseId(id);
  return { group: groupOf(apiVersion), version: apiVersion.replace(/.*\//, ""), kind, name, namespace };
}

export function refsOf({ changes }: TargetResult, ...actions: Action[]): ObjectRef[] {
  return changes.filter(({ action }) => actions.includes(action)).map(({ id }) => refOf(id));
}

export function lastResult<Detail>(
  { target, errors, warnings, objectsHash }: TargetResult,
  revision: string | undefined,
  detail: Detail,
): LastResult<Detail & Findings> {
  const listed = (problems: Problem[]): DeploymentError[] =>
    problems.map(({ id, message }) => ({ ref: id ? refOf(id) : undefined, error: message }));
  return {
    time: new Date().toISOString(),
    revision,
    targetName: target,
    objectsHash,
    result: { ...detail, errors: listed(errors), warnings: listed(warnings) },
    error: messageOf(errors) || undefined,
  };
}
