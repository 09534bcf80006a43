import type { Allowance } from "./allowance.ts";
import type { Backend, Fence, Lock } from "./backend.ts";
import type { Steered, Steering } from "./canary.ts";
import type { TargetEvent } from "./events.ts";
import type { HelmReleaseResult } from "./helm-release.ts";
import type { TargetRef } from "./id.ts";
import type { JsonObject } from "./json.ts";
import type { Masker } from "./masker.ts";
import type { IndexPath, Path } from "./path.ts";
import type { Problem } from "./problem.ts";
import type { Resolution } from "./reference.ts";
import type { Ledger, Release, ResourceRecord, StepRecord } from "./release.ts";
import type { Change, FieldChange, ResourceHealth } from "./result.ts";
import type { Resource, Spec, Step, Target } from "./spec.ts";
import type { Recording } from "./trace.ts";

export const KNOWN_AFTER_APPLY = "(known after apply)";

/** A step's outputs by name. One that is known only after the apply is undefined. */
export type Outputs = Map<string, Resolution | undefined>;

/** A change before masking. It never leaves the engine. */
export interface PlannedChange extends Omit<Change, "fields" | "diff"> {
  before?: JsonObject;
  after?: JsonObject;
  /** Values in `before` and `after` that are secret by where they stand. */
  sensitive?: Path[];
  /** Values that are secret in `before` only. */
  wasSensitive?: Path[];
  /** By printed path. */
  driftedFields?: Record<string, FieldChange["drift"]>;
  /** Set on a `delete` or `replace` that destroys data: what is lost. */
  takesData?: string;
  /** Set on a `delete` that cannot spare these other deletions' resources, so that it stays if one of them does. */
  takesAlong?: string[];
  /** Set on a `delete` that must not happen even with approval: why. */
  keep?: string;
  /** The ids of other changes that it needs, where only its runtime knows that. */
  dependsOn?: string[];
}

/** What the other targets on the same cluster want. */
export interface Neighbours {
  /** Another target of this run that renders the resource. */
  claimant(id: string): TargetRef | undefined;
  /** Whether the target that `owner` labels no longer wants the resource. */
  hasLetGo(owner: string, id: string): Promise<boolean>;
  /**
   * The targets that are applied before this one. Empty when it is about to be applied itself.
   * The target's own other lanes on the cluster are always listed.
   */
  upstream: { target: Target; spec: Spec }[];
  /** The same, for the cluster of a step's context. */
  in(context: string | undefined): Neighbours;
}

/** A lane sees its own steps, resources and records. A step's `dependsOn` may name steps of other lanes. */
export interface PlanInput {
  target: Target;
  operation: Release["operation"];
  /** `apply` when writes follow at once; `drift` when only the cluster's changes are of interest. */
  purpose: "plan" | "apply" | "drift";
  spec: Spec;
  /** Left out of `spec` and `ledger`, since they use an unknown output. Their steps are planned again when due. */
  withheld?: Resource[];
  /** The target has more resources than `spec` and `ledger` show, which this run leaves as they are. */
  partial?: boolean;
  /** Shared by all the calls that make one plan, for work that must not be done twice. */
  memory: Map<string, unknown>;
  ledger: Ledger;
  /** The one that `ledger` was read from. */
  backend: Pick<Backend, "readBlob">;
  /**
   * The specs from the newest release back to the last that succeeded. Costs a read, so ask only when needed.
   * They also hold the other lanes on the cluster, since an object may have come from one.
   */
  pastSpecs(): Promise<Spec[]>;
  neighbours: Neighbours;
  full: boolean;
  /** Absent: the repository may use everything. */
  allow?: Allowance;
  /** The runtime adds each secret value that it reads. */
  masker: Masker;
  signal: AbortSignal;
}

/** What a runtime is handed while a release runs. */
export interface ApplyContext {
  fence: Fence;
  blobs: Pick<Lock, "writeBlob" | "deleteBlob">;
  /** Aborts when the release stops: start no more writes and end every wait. */
  signal: AbortSignal;
  /** When waits give up, in `performance.now()` time. Absent: do not wait. */
  deadline?: number;
  /** A whole timeout from now, which later waits get too. A ramp must not use up the time of what follows it. */
  restartClock(): number;
  /** Reports a change as carried out. */
  done(change: PlannedChange): void;
  record(record: ResourceRecord): void;
  /** `context` is filled in for the runtime. */
  forget(id: string, context?: string): void;
  /** While pruning: says that all deeper steps are deleted, and resolves once the other lanes have got as far. */
  turn?(depth: number): Promise<void>;
  /** Stores, before it resolves, that a step's hooks for one phase have run. */
  hooksDone(step: string, token: string): Promise<void>;
  /** Stores the intent of a step that was planned again, with the records given so far. */
  restate(step: string, record: StepRecord): Promise<void>;
  /** A write that failed. The step fails, but its other writes go on unless `abortOnError` is set. */
  failed(problem: Problem): void;
  warn(problem: Problem): void;
  emit(event: TargetEvent): void;
  /** Shows the trace a version of an object that a write or a wait came upon. */
  saw?(object: JsonObject, written: boolean): void;
}

export interface RuntimePlan {
  /** Each resource that left the spec is a `delete`. The engine's guards decide which of those happen. */
  changes: PlannedChange[];
  errors: Problem[];
  warnings: Problem[];
  /** The records as they must stand before the first write. */
  records: ResourceRecord[];
  /** Likewise. A step with an `attempt` has work to do. */
  steps: Record<string, StepRecord>;
  helmReleases?: HelmReleaseResult[];
  /** The same, as they are now. */
  rereadHelmReleases?(): Promise<HelmReleaseResult[]>;
  /** Called once the guards have turned refused deletions into orphans. Returns what then refuses the plan. */
  afterGuards?(): Promise<Problem[]>;
  /** Called in place of a release, when nothing changes but the ledger. */
  refresh?(blobs: ApplyContext["blobs"]): Promise<unknown>;
  /** Called before the first write. It asks the cluster, but awaits no answer. */
  trace?(wait: boolean): Promise<Recording>;
  /** Runs the step's hooks and writes, and waits for its health. With `gate`, unchanged resources are awaited too. */
  applyStep(step: Step, gate: boolean, context: ApplyContext): Promise<boolean>;
  /** Carries out these deletions, dependents first, with the delete hooks of steps that go. */
  prune(deletions: PlannedChange[], context: ApplyContext): Promise<void>;
}

/**
 * Reads, plans and applies one lane of one target: one type of resource, in one context. The engine sees all lanes as
 * one runtime, and itself fills in the `type` and `context` of changes and records and the `depth` of steps.
 *
 * To add one, add its `ResourceType`, have its step kind set that as the `type` of its step and resources, and
 * return it from `runtimeOf` in core's session.
 * Making it must cost nothing: `plan` and `health` import their code when called.
 *
 * When an object moves between lanes of one cluster, its record moves with it before anything is planned, so the old
 * lane never lists it as deleted. From another type it arrives with only its `uid`, and must be adopted. A step that
 * changes type also takes its step record along, and leaves the old lane the records that no lane renders any more.
 */
export interface Runtime {
  /** Starts slow work for a plan of this spec that follows once the ledger is read. Its references are unresolved. */
  prepare?(target: Target, spec: Spec, signal: AbortSignal): Promise<void>;
  /** Writes nothing. */
  plan(input: PlanInput): Promise<RuntimePlan>;
  /** As planned, and once the step is applied, as they are. `input.spec` holds that step alone, if it is still there. */
  outputsOf?(step: string, input: PlanInput): Promise<Outputs | undefined>;
  /** The changes from one rendering to another, with no server to ask. */
  compare(before: Spec, after: Spec): PlannedChange[];
  health(spec: Spec, masker: Masker, signal: AbortSignal, target: TargetRef): Promise<ResourceHealth[]>;
  /** Passes a command to the canaries of the spec's apps. */
  steer?(spec: Spec, steering: Steering): Promise<Steered[]>;
  /** Tells the masker of the resource's secret values and its name, and says where the values stand. */
  learnSecrets(resource: Resource, masker: Masker): IndexPath[];
}

/** On a workload: roll its Pods when a Secret or ConfigMap of the spec that they use changes. */
export const RESTART_ANNOTATION = "fairlead.dev/restart-on-change";
/** On any object: deleting it needs approval. The value says what would be lost. */
export const HOLDS_DATA_ANNOTATION = "fairlead.dev/holds-data";
