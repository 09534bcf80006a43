import type { RunRequest } from "@fairlead/core";
import { digest, formatTarget, problem, type Result, type TargetRef, type TargetResult } from "@fairlead/model";

const AWAITING = "awaiting-approval";

/** Whether a target that has an `environment` may be written to. `items` stand for its plan. */
export type Admits = (target: TargetRef, items: string[]) => boolean | Promise<boolean>;

/** Stops a target with an `environment` before its first write, and with it the targets that depend on it. */
export class ApprovalGate {
  /** The items of the plans that it stopped, by target. */
  readonly waiting = new Map<string, string[]>();
  readonly #admits: Admits;
  readonly #scope: unknown[];

  /** `scope` is what the plans are made from. */
  constructor(admits: Admits, scope: unknown[]) {
    this.#admits = admits;
    this.#scope = scope;
  }

  after(review: RunRequest["review"]): NonNullable<RunRequest["review"]> {
    return async (plan) => {
      const verdict = (await review?.(plan)) ?? {};
      // On hold, all that an apply does is finish the rollback.
      if (!plan.environment || plan.hold || verdict.errors?.length) return verdict;
      const changes = plan.changes.map(({ id, action }) => [id, action === "delete" || action === "replace"]);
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
      return { ...target, status: "skipped", errors: [], reason: `${target.environment} waits for approval. ${how}` };
    };
    return { ...result, targets: result.targets.map(excused) };
  }
}
