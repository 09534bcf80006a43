import type {
  Backend,
  Elsewhere,
  Event,
  Masker,
  PlannedChange,
  Problem,
  Runtime,
  Spec,
  StepOptions,
  Target,
  TargetRef,
  TargetResult,
} from "@fairlead/model";
import type { Goal } from "./goal.ts";
import type { History } from "./history.ts";
import type { ClusterOf } from "./lanes/split.ts";
import type { Sources } from "./references.ts";

/** A target, and the means to reach what it deploys to. */
export interface Binding {
  target: Target;
  /** Why the cluster that the target creates cannot be used yet. */
  awaitsCluster?: Problem;
  clusterOf: ClusterOf;
  runtime: Runtime;
  sources: Sources;
  /** Keys the seals of changes. The same in every run, and in no result. */
  sealKey(): Promise<string>;
  /** The backend of this target or, for another name, of that target if it stores its releases in the same place. */
  backendOf(ref: TargetRef): Backend;
  /** Other backends that may hold the releases stored under that name. */
  elsewhere(ref: TargetRef): Promise<Elsewhere[]>;
}

export type RenderedGoal = Pick<Goal, "spec" | "images" | "warnings" | "scope" | "commit" | "inputsDigest">;

export interface Rendering {
  spec: Spec;
  /** What this run makes of the spec, given the target's image overrides and last release. */
  goalAfter(history: History): Promise<RenderedGoal>;
}

/** One target's part in a run. */
export interface Job extends Binding {
  /** As first read, without the lock. */
  history: Promise<History>;
  /** Absent for commands that work from stored releases. */
  rendering?: Rendering;
  /** It is in the base commit only. */
  removed?: true;
}

/** What a front end may ask to have a say in. */
export interface Checkpoints {
  /** Asked by `apply` with the commit that the target last matched. A returned reason skips it. */
  superseded?(target: Target, deployedCommit: string): Promise<string | undefined>;
  /** Asked under the lock, before the first write, with the masked plan. Any error stops that target. */
  review?(plan: TargetResult): Promise<{ errors?: Problem[]; warnings?: Problem[] }>;
}

/** What all the targets of a run share. */
export interface Settings extends Checkpoints {
  wait: boolean;
  timeoutMs: number;
  lockTtlMs: number;
  full: boolean;
  /** For `rollback`. */
  revision?: number;
  commit: Promise<string | undefined>;
  approves(target: TargetRef, id: string): boolean;
  /** Holds the changes of a plan or an apply to the policies. Any error refuses it. */
  judge?(target: Target, changes: PlannedChange[]): Promise<{ errors: Problem[]; warnings: Problem[] }>;
  /** They beat those of every step, and are not stored. */
  stepOptions?: StepOptions;
  repository?: string;
  masker: Masker;
  signal: AbortSignal;
  emit(event: Event): void;
}
