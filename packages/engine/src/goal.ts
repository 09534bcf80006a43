import { fail, type ImageOverride, type Problem, type Release, type Spec } from "@fairlead/model";
import type { History } from "./history.ts";
import type { Job, Rendering, Settings } from "./job.ts";
import type { Scope } from "./scope.ts";
import { withSettledValues } from "./settled.ts";

/** The state that a release is to reach. */
export interface Goal {
  operation: Release["operation"];
  spec: Spec;
  commit?: string;
  images?: ImageOverride[];
  /** Absent: all of the spec. */
  scope?: Scope;
  /** The scope leaves out steps that wait for the target's own cluster. */
  deferred?: true;
  inputsDigest?: string;
  restores?: number;
  /** Put the target on hold. */
  holds?: boolean;
  /** Dropping most resources is what was asked for, so it needs no approval. Data still does. */
  sweeping?: boolean;
  warnings: Problem[];
}

export const EMPTY_SPEC: Spec = { steps: [], resources: [] };

export async function renderedGoal(job: Job, history: History, settings: Settings): Promise<Goal> {
  const { latest } = history;
  const [rendered, last] = await Promise.all([
    (job.rendering as Rendering).goalAfter(history),
    latest?.hasGeneratedValues && !latest.deferred && history.specOf(latest.revision),
  ]);
  const spec = last ? withSettledValues(rendered.spec, last) : rendered.spec;
  return { operation: "apply", commit: await settings.commit, ...rendered, spec };
}

export async function destroyGoal(settings: Settings): Promise<Goal> {
  return { operation: "destroy", spec: EMPTY_SPEC, commit: await settings.commit, sweeping: true, warnings: [] };
}

export function isRestorable({ phase, operation }: Release): boolean {
  return phase === "succeeded" && operation !== "destroy";
}

/** The release that a rollback returns to when it is given none. */
function previousRelease({ ledger, latest, unfinished }: History): Release | undefined {
  const retried = unfinished && ledger.releases.find(({ revision }) => revision === unfinished.restores);
  return retried ?? ledger.releases.findLast((release) => release !== latest && isRestorable(release));
}

export function chosenRelease(history: History, revision: number | undefined): Release {
  const { releases } = history.ledger;
  const choices = releases.filter(isRestorable).map((release) => release.revision);
  const remedy =
    choices.length > 0 ? `These revisions can be restored: ${choices.join(", ")}.` : "Apply a good commit instead.";
  if (revision === undefined) {
    return (
      previousRelease(history) ?? fail("no-release", `There is no earlier succeeded release to return to. ${remedy}`)
    );
  }
  const release = releases.find((candidate) => candidate.revision === revision);
  if (release && isRestorable(release)) return release;
  const why = !release ? "is not stored" : release.operation === "destroy" ? "is a destroy" : "did not succeed";
  return fail("no-release", `Revision ${revision} ${why}. ${remedy}`);
}

export async function restoreGoal(history: History, { revision, commit, images }: Release): Promise<Goal> {
  return {
    operation: "rollback",
    spec: await history.specOf(revision),
    commit,
    images,
    restores: revision,
    warnings: [],
  };
}
