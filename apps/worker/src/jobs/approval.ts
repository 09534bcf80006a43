import type { RunRequest } from "@fairlead/core";
import { removes } from "@fairlead/github";
import { digest, formatTarget, problem, type Result, type TargetRef, type TargetResult } from "@fairlead/model";

const AWAITING = "awaiting-approval";

const BUCKET_REMOVAL =
  "It deletes or replaces objects, as half of an upload to the bucket would. Finish the upload, or approve it on the dashboard.";

/** An edit to a ConfigMap whose name ends in a hash deletes the old one, but no file is missing. */
function losesObjects({ changes }: TargetResult): boolean {
  const renamed = new Set(changes.map(({ succeeds }) => succeeds?.id));
  return changes.some((change) => removes(change) && !renamed.has(change.id));
}

/** Whether a target that needs approval may be written to. `items` stand for its plan. */
export type Admits = (target: TargetRef, items: string[]) => boolean | Promise<boolean>;

/**
 * Stops a target before its first write, and with it the targets that depend on it, if it has an `environment` or
 * loses objects by a bucket's listing. A pause in an upload cannot be told from its end.
 */
export class ApprovalGate {
  /** The items of the plans that it stopped, by target. */
  readonly waiting = new Map<string, string[]>();
  readonly #admits: Admits;
  readonly #scope: unknown[];
  readonly #fromBucket: boolean;

  /** `scope` is what the plans are made from. */
  constructor(admits: Admits, scope: unknown[], fromBucket: boolean) {
    this.#admits = admits;
    this.#scope = scope;
    this.#fromBucket = fromBucket;
  }

  after(review: RunRequest["review"]): NonNullable<RunRequest["review"]> {
    return async (plan) => {
      const verdict = (await review?.(plan)) ?? {};
      const isGated = plan.environment || (this.#fromBucket && losesObjects(plan));
      // On hold, all that an apply does is finish the rollback.
      if (!isGated || plan.hold || verdict.errors?.length) return verdict;
      const changes = plan.changes.map((change) => [change.id, removes(change)]);
      // A plan with no changes still finishes a release.
      const items = [[], ...changes].map((change) => digest(JSON.stringify([this.#scope, change])));
      if (await this.#admits(plan, items)) return verdict;
      this.waiting.set(formatTarget(plan), items);
      return { ...verdict, errors: [problem(AWAITING, "It waits for approval.")] };
    };
  }

  /** To wait is not to fail. */
  excuse(result: Result): Result {
    const excused = (target: TargetResult): TargetResult => {
      if (!this.waiting.has(formatTarget(target))) return target;
      const how = `Approve it on the commit's check run or the dashboard, or write \`/fairlead ${result.command} ${target.target}\`.`;
      const reason = target.environment ? `${target.environment} waits for approval. ${how}` : BUCKET_REMOVAL;
      return { ...target, status: "skipped", errors: [], reason };
    };
    return { ...result, targets: result.targets.map(excused) };
  }
}
