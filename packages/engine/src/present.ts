import {
  type Change,
  differences,
  type FieldChange,
  formatPath,
  groupBy,
  type KindSummary,
  type Masker,
  maskPair,
  type PlannedChange,
  type Problem,
  parseId,
  type SeenImage,
  type Target,
  type TargetResult,
  unifiedDiff,
} from "@fairlead/model";
import { consequencesOf, predecessorsOf } from "./consequences.ts";

/** A target's result before masking. */
export interface Finding extends Partial<Omit<TargetResult, "changes" | "notApplied" | "summary">> {
  changes?: PlannedChange[];
  notApplied?: PlannedChange[];
  /** It was skipped because it already runs something newer, so those that wait for it need not. */
  ahead?: true;
}

export function presentChange(planned: PlannedChange, masker: Masker): Change {
  const {
    before: _before,
    after: _after,
    sensitive,
    wasSensitive,
    driftedFields,
    takesData: _data,
    takesAlong: _along,
    keep: _keep,
    dependsOn: _links,
    prediction,
    ...change
  } = planned;
  const [before, after] = maskPair(planned.before, planned.after, { masker, sensitive, wasSensitive });
  const fields = (before && after ? differences(before, after) : []).map((difference): FieldChange => {
    const path = formatPath(difference.path);
    const drift = driftedFields?.[path] ?? (planned.drift && {});
    return { ...difference, path, ...(drift && { drift }) };
  });
  return {
    ...change,
    ...(change.reason && { reason: masker.text(change.reason) }),
    ...(prediction && change.action !== "orphan" && { prediction }),
    ...consequencesOf(change, before, after),
    fields,
    diff: unifiedDiff(before, after),
  };
}

function presentChanges(planned: PlannedChange[], masker: Masker): Change[] {
  const predecessors = predecessorsOf(planned);
  return planned.map((change) => {
    const shown = presentChange(change, masker);
    const old = predecessors.get(change);
    if (!old) return shown;
    const sensitive = [change.sensitive, old.sensitive, old.wasSensitive].flatMap((paths) => paths ?? []);
    const diff = unifiedDiff(...maskPair(old.before, change.after, { masker, sensitive }));
    return { ...shown, succeeds: { id: old.id, diff } };
  });
}

function summarise(changes: PlannedChange[]): KindSummary[] {
  const counted = changes.filter(({ action }) => action !== "orphan" && action !== "hook");
  return [...groupBy(counted, ({ id }) => parseId(id).kind)]
    .map(([kind, ofKind]) => {
      const count = (...actions: string[]): number => ofKind.filter(({ action }) => actions.includes(action)).length;
      return { kind, added: count("create"), updated: count("update", "replace"), deleted: count("delete") };
    })
    .sort((one, other) => (one.kind < other.kind ? -1 : 1));
}

/** Masked, each message once, and in an order that does not depend on which answer came first. */
export function presentProblems(problems: Problem[], masker: Masker): Problem[] {
  const distinct = new Map(problems.map((problem) => [problem.message, problem]));
  return [...distinct.values()]
    .map((problem) => ({ ...problem, message: masker.text(problem.message) }))
    .sort((one, other) => Number((one.id ?? "") > (other.id ?? "")) - Number((one.id ?? "") < (other.id ?? "")));
}

function presentImage(seen: SeenImage, masker: Masker): SeenImage {
  const masked = { ...seen };
  for (const field of ["image", "resultImage", "authoredImage", "deployedImage", "registryImage"] as const) {
    const image = seen[field];
    if (image) masked[field] = masker.text(image);
  }
  return masked;
}

/** The one way out of the engine. Call it as late as possible, when the masker knows the most. */
export function present(
  { project, target, path, environment }: Target,
  finding: Finding,
  masker: Masker,
): TargetResult {
  const {
    changes = [],
    notApplied,
    errors = [],
    warnings = [],
    health,
    seenImages,
    status = "succeeded",
    ahead: _ahead,
    ...rest
  } = finding;
  return {
    project,
    target,
    path,
    ...(environment && { environment }),
    status: errors.length > 0 ? "failed" : status,
    ...rest,
    changes: presentChanges(changes, masker),
    ...(notApplied?.length && { notApplied: presentChanges(notApplied, masker) }),
    summary: summarise(changes),
    ...(seenImages && { seenImages: seenImages.map((seen) => presentImage(seen, masker)) }),
    ...(health && {
      health: health.map((entry) => (entry.message ? { ...entry, message: masker.text(entry.message) } : entry)),
    }),
    errors: presentProblems(errors, masker),
    warnings: presentProblems(warnings, masker),
  };
}
