import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import {
  FairleadError,
  fail,
  findCycle,
  formatTarget,
  groupBy,
  type Problem,
  patternFilter,
  problem,
  repositoryRoot,
  type Target,
} from "@fairlead/model";
import { findProjects, type Project, previewOf } from "@fairlead/render";
import { previewClashes } from "./preview.ts";
import type { RunRequest } from "./request.ts";
import { releaseOptionsOf } from "./request-rules.ts";

export interface Member {
  project: Project;
  target: Target;
  /** For a target that was removed before the base commit: a commit that has it. */
  lastSeenAt?: string;
}

export interface Selection {
  members: Member[];
  /** Every target at or below the folder, selected or not. */
  all: Target[];
  /** Projects that could not be read. */
  errors: Problem[];
}

function filterOf(pattern: string | undefined): (names: string[]) => string[] {
  if (pattern === undefined) return (names) => names;
  return (
    patternFilter(pattern) ??
    fail(
      "bad-pattern",
      `The target pattern ${JSON.stringify(pattern)} is not a regular expression. For all of prod, write prod-.*`,
    )
  );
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

/** In `dependsOn`, an entry with a selector stands for all the targets that it made. */
function resolveGroups(targets: Target[]): void {
  const grouped = targets.filter(({ group }) => group !== undefined);
  const groups = groupBy(grouped, ({ project, group }) => formatTarget({ project, target: group as string }));
  for (const target of targets) {
    target.dependsOn = target.dependsOn.flatMap(
      (ref) => groups.get(formatTarget(ref))?.map(({ project, target }) => ({ project, target })) ?? ref,
    );
  }
}

function membersOf(projects: Project[]): Member[] {
  return projects.flatMap((project) => project.targets.map((target) => ({ project, target })));
}

async function previewsIn(projects: Project[], ordinary: Target[], number: number): Promise<Member[]> {
  const made = await Promise.all(projects.map((project) => previewOf(project, number)));
  const members = membersOf(made.filter((project) => project !== undefined));
  const clashes = previewClashes(
    members.map(({ target }) => target),
    ordinary,
  );
  if (clashes.length > 0) throw new FairleadError(clashes);
  return members;
}

async function selectIn(directory: string, root: string | undefined, request: RunRequest): Promise<Selection> {
  const filter = filterOf(request.target);
  const { projects, errors } = await findProjects(directory, root);
  const ordinary = membersOf(projects);
  const targets = ordinary.map(({ target }) => target);
  resolveGroups(targets);
  const everyone = request.preview ? await previewsIn(projects, targets, request.preview.number) : ordinary;
  for (const { target } of everyone) Object.assign(target.options, releaseOptionsOf(request));
  const names = new Set(filter(everyone.map(({ target }) => target.target)));
  const members = everyone.filter(({ target }) => names.has(target.target));
  return { members, all: everyone.map(({ target }) => target), errors };
}

function folderIn(copy: string, directory: string): string {
  return join(copy, relative(repositoryRoot(directory), resolve(directory)));
}

/** In the checkout, or in a `copy` of another revision. */
export async function select(request: RunRequest, copy?: string): Promise<Selection> {
  const selection = await selectIn(copy ? folderIn(copy, request.directory) : request.directory, copy, request);
  const broken = dependencyErrors(selection.all);
  if (broken.length > 0) throw new FairleadError([...selection.errors, ...broken]);
  return selection;
}

/** The same selection in a copy of another revision. What could not be read there is of no concern now. */
export async function selectInCopy(request: RunRequest, copy: string): Promise<Member[]> {
  const folder = folderIn(copy, request.directory);
  return existsSync(folder) ? (await selectIn(folder, copy, request)).members : [];
}

/** The members of an earlier revision that are nowhere in the repository now, under their name or a new one. */
export async function removedOf(earlier: Member[], request: RunRequest, selection: Selection): Promise<Member[]> {
  const missingFrom = (targets: Target[], members: Member[]): Member[] => {
    const names = new Set(targets.flatMap((target) => [target, ...target.previousNames]).map(formatTarget));
    return members.filter(({ target }) => !names.has(formatTarget(target)));
  };
  const missing = missingFrom(selection.all, earlier);
  if (missing.length === 0) return [];
  const { all, errors } = await selectIn(repositoryRoot(request.directory), undefined, request);
  // A project that cannot be read may well be the missing one.
  return errors.some(({ code }) => code !== "no-project") ? [] : missingFrom(all, missing);
}

/** An empty selection is a mistake, unless all that it would have held was removed. */
export function selectionErrors(
  { members, all, errors }: Selection,
  removed: Member[],
  { target, preview }: RunRequest,
): Problem[] {
  if (removed.length > 0) return errors.filter(({ code }) => code !== "no-project");
  if (members.length > 0 || errors.length > 0) return errors;
  if (preview && all.length === 0) return [problem("no-preview", "No project has a `preview` template. Add one.")];
  const names = [...new Set(all.map((known) => known.target))].join(", ");
  return [
    problem("no-target", `No target matches ${JSON.stringify(target)}. The pattern must match a whole name: ${names}.`),
  ];
}
