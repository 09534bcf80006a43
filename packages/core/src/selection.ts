import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import {
  FairleadError,
  fail,
  findCycle,
  formatTarget,
  type Problem,
  problem,
  repositoryRoot,
  type Target,
} from "@fairlead/model";
import { findProjects, type Project } from "@fairlead/render";
import type { RunRequest } from "./request.ts";

export interface Member {
  project: Project;
  target: Target;
}

export interface Selection {
  members: Member[];
  /** Every target at or below the folder, selected or not. */
  all: Target[];
  /** Projects that could not be read. */
  errors: Problem[];
}

function matcherOf(pattern: string | undefined): (target: Target) => boolean {
  try {
    // Compiled alone first, or "a)|(b" would slip out of the anchors.
    const whole = new RegExp(`^(?:${new RegExp(pattern ?? ".*").source})$`);
    return ({ target }) => whole.test(target);
  } catch {
    return fail(
      "bad-pattern",
      `The target pattern ${JSON.stringify(pattern)} is not a regular expression. For all of prod, write prod-.*`,
    );
  }
}

function dependencyErrors(all: Target[]): Problem[] {
  const byName = new Map(all.map((target) => [formatTarget(target), target]));
  const projects = new Set(all.map(({ project }) => project));
  const unknown = all.flatMap((target) =>
    target.dependsOn
      .filter((ref) => projects.has(ref.project) && !byName.has(formatTarget(ref)))
      .map((ref) =>
        problem("unknown-target", `${formatTarget(target)} depends on ${formatTarget(ref)}, which does not exist.`),
      ),
  );
  const cycle = findCycle([...byName.keys()], (name) => byName.get(name)?.dependsOn.map(formatTarget) ?? []);
  return cycle
    ? [...unknown, problem("cycle", `Targets depend on each other: ${cycle.join(" -> ")}. Remove one dependsOn.`)]
    : unknown;
}

async function selectIn(directory: string, root: string | undefined, pattern: string | undefined): Promise<Selection> {
  const matches = matcherOf(pattern);
  const { projects, errors } = await findProjects(directory, root);
  const everyone = projects.flatMap((project) => project.targets.map((target) => ({ project, target })));
  const members = everyone.filter(({ target }) => matches(target));
  return { members, all: everyone.map(({ target }) => target), errors };
}

export async function select({ directory, target }: RunRequest): Promise<Selection> {
  const selection = await selectIn(directory, undefined, target);
  const broken = dependencyErrors(selection.all);
  if (broken.length > 0) throw new FairleadError([...selection.errors, ...broken]);
  return selection;
}

/** The same selection in a copy of another revision. What could not be read there is of no concern now. */
export async function selectInCopy({ directory, target }: RunRequest, copy: string): Promise<Member[]> {
  const folder = join(copy, relative(repositoryRoot(directory), resolve(directory)));
  return existsSync(folder) ? (await selectIn(folder, copy, target)).members : [];
}

/** The members of an earlier revision that are nowhere in the repository now, under their name or a new one. */
export async function removedOf(earlier: Member[], { directory }: RunRequest, selection: Selection): Promise<Member[]> {
  const missingFrom = (targets: Target[], members: Member[]): Member[] => {
    const names = new Set(targets.flatMap((target) => [target, ...target.previousNames]).map(formatTarget));
    return members.filter(({ target }) => !names.has(formatTarget(target)));
  };
  const missing = missingFrom(selection.all, earlier);
  if (missing.length === 0) return [];
  const { all, errors } = await selectIn(repositoryRoot(directory), undefined, undefined);
  // A project that cannot be read may well be the missing one.
  return errors.some(({ code }) => code !== "no-project") ? [] : missingFrom(all, missing);
}

/** An empty selection is a mistake, unless all that it would have held was removed. */
export function selectionErrors(
  { members, all, errors }: Selection,
  removed: Member[],
  { target }: RunRequest,
): Problem[] {
  if (removed.length > 0) return errors.filter(({ code }) => code !== "no-project");
  if (members.length > 0 || errors.length > 0) return errors;
  const names = [...new Set(all.map((known) => known.target))].join(", ");
  return [
    problem("no-target", `No target matches ${JSON.stringify(target)}. The pattern must match a whole name: ${names}.`),
  ];
}
