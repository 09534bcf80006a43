import type { Checkpoints } from "@fairlead/engine";
import type { Command, Event, ImageOverride, JsonObject, Target, TargetRef, TargetResult } from "@fairlead/model";

export interface RunRequest extends Checkpoints {
  command: Command;
  /** Every project at or below this folder takes part. */
  directory: string;
  /** A regular expression for whole target names. */
  target?: string;
  args?: JsonObject;
  images?: ImageOverride[];
  /** For `rollback`: the revision to restore. */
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
  /** The checkout comes from a fork: run none of its programs, and let no chart read the cluster. */
  untrusted?: boolean;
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
