import type { Checkpoints } from "@fairlead/engine";
import type {
  Allowance,
  BackendConfig,
  Command,
  Event,
  FixedImage,
  JsonObject,
  RegistrySecret,
  Result,
  Target,
  TargetRef,
  TargetResult,
} from "@fairlead/model";

/** Each that is set beats fairlead.yaml, for this run alone. */
export interface ApplyOptions {
  dryRun?: boolean;
  noWait?: boolean;
  forceApply?: boolean;
  replaceOnError?: boolean;
  forceReplaceOnError?: boolean;
  abortOnError?: boolean;
  prune?: boolean;
}

/** Confines `render`, `plan` and `apply` to some steps. A step's name counts as one of its tags. Exclusion wins. */
export interface StepSelection {
  includeTags?: string[];
  excludeTags?: string[];
  includeDeploymentDirs?: string[];
  excludeDeploymentDirs?: string[];
}

/** Without `object`, `trace` gives the stored trace of a release. */
export interface TraceRequest {
  /** A live object to follow, as `KIND/NAME`. */
  object?: string;
  /** Default: the target's. */
  namespace?: string;
  /** A partial spec to merge into the object as a dry-run, in place of following it. */
  desiredSpec?: JsonObject;
  /** CEL over `object` that ends the cycle. Default: the project's, or else readiness. */
  stateEvaluationExpression?: string;
  /** If the object's last cycle has ended, wait for another. */
  next?: boolean;
  locale?: string;
}

export interface RunRequest extends Checkpoints, ApplyOptions, StepSelection {
  command: Command;
  /** Every project at or below this folder takes part. */
  directory: string;
  /** A regular expression for whole target names. */
  target?: string;
  args?: JsonObject;
  /** Overrides, which later runs keep. Later entries win. */
  images?: FixedImage[];
  /** `poke-images` changes the images of the last release, and nothing else. Default: `full-deploy`. */
  deployMode?: "full-deploy" | "poke-images";
  /** Gives each image that has a `versionFilter` the highest tag that its registry has and the filter admits. */
  updateImages?: boolean;
  /** For `updateImages`, before those in fairlead.yaml. */
  registrySecrets?: RegistrySecret[];
  /** For `plan` and `apply`: the result of an apply, whose commit and images are used in place of the checkout's. */
  promote?: Result;
  /** For `apply`: the result of a plan. Any change that it does not show is refused. */
  expect?: Result;
  /** For `plan`: a git revision. Targets that neither the changes since then nor a merge would touch are skipped. */
  affectedSince?: string;
  /** How many targets are written to at once. Default: 64. */
  maxParallel?: number;
  /**
   * A name for the repository that survives renaming it, such as `github.com/1296269`. Targets that another one
   * deployed are refused, and with `base`, removed targets are reported until they are destroyed.
   */
  repository?: string;
  /** In place of each project's targets, use the target `pr-NUMBER` that its `preview` template makes. */
  preview?: { number: number };
  trace?: TraceRequest;
  /** For `rollback`: the revision to restore. For `trace`: the one to show. */
  revision?: number;
  /** Default: true. */
  wait?: boolean;
  /** For a target's lock, and then for its hooks and health (default: five minutes). Ends a command that only reads. */
  timeoutMs?: number;
  /** Default: one minute. */
  lockTtlMs?: number;
  /** Approves every guarded deletion, or those that the function accepts. */
  allowDelete?: boolean | ((target: TargetRef, id: string) => boolean);
  /** Dry-run every resource, even those that the last release shows to be unchanged. */
  full?: boolean;
  /** For `plan`: ask no cluster, and compare with this git revision. */
  offlineBase?: string;
  /** For `render`: ask no cluster. */
  offline?: boolean;
  /**
   * A git revision in which to look for targets that have since been removed. `plan` and `apply` report their
   * resources as orphans. `destroy` destroys those targets, and no others.
   */
  base?: string;
  /** For a pull request: a git revision whose backends and secret stores are used in place of the checkout's. */
  trustedBase?: string;
  /** For `migrate`: the backend to move from. Default: the one that the cluster knows of. */
  migrateFrom?: BackendConfig;
  /** The checkout comes from a fork: run none of its programs, and let no chart read the cluster. */
  untrusted?: boolean;
  /** Refuses the programs, variables, backends and secret stores that it does not name. Default: all are allowed. */
  allow?: Allowance;
  /** Asks for each target's `objectsHash`. Objects may hold secrets, so it is keyed with this. */
  objectsKey?: string;
  /** A kubeconfig's content. Default: the files that kubectl would read. */
  kubeconfig?: string;
  /** Recorded in releases. Default: the checkout's HEAD. */
  commit?: string;
  /** Aborting stops the writes, records the release as failed and frees the lock. `run` still returns a result. */
  signal?: AbortSignal;
  onEvent?(event: Event): void;
  /** Asked before a target is rendered. A returned reason skips it. */
  skip?(target: Target): string | undefined;
  /**
   * Asked once, before any lock is taken, with every target's plan, unless there is nothing to write.
   * A change that was not in these plans is then refused.
   */
  confirm?(plans: TargetResult[]): Promise<boolean>;
}
