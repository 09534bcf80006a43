import { realpathSync } from "node:fs";
import { join } from "node:path";
import { findRepository, type Problem, problem } from "@fairlead/model";
import { Checkout, isDirectory, sortedEntries } from "../checkout.ts";
import { userProblems } from "../problems.ts";
import { locate } from "../source.ts";
import { dependenciesOf, orderByDependencies } from "./dependencies.ts";
import { PROJECT_FILE } from "./file-name.ts";
import { loadProject, type Project } from "./load.ts";

// A workflow may well be named fairlead.yml.
const SKIPPED_FOLDERS = new Set([".git", ".github", "node_modules"]);

async function collect(checkout: Checkout, folder: string, projects: Project[], errors: Problem[]): Promise<void> {
  try {
    const entries = sortedEntries(folder);
    const [file, other] = entries.filter((entry) => !entry.isDirectory() && PROJECT_FILE.test(entry.name));
    if (file && other) {
      const place = { file: checkout.nameOf(join(folder, other.name)) };
      errors.push(problem("invalid-project", `This folder holds ${file.name} too. Keep one of them.`, { place }));
    } else if (file) {
      await loadProject(checkout, folder, file.name).then(
        (project) => projects.push(project),
        (error) => errors.push(...userProblems(error)),
      );
    }
    for (const entry of entries) {
      if (!entry.isDirectory() || SKIPPED_FOLDERS.has(entry.name)) continue;
      await collect(checkout, join(folder, entry.name), projects, errors);
    }
  } catch (error) {
    errors.push(...userProblems(error));
  }
}

/** Apps may depend on projects outside the chosen folder, and must render the same whichever folder that is. */
async function linked(projects: Project[], checkout: Checkout, start: string, errors: Problem[]): Promise<Project[]> {
  const depends = ({ config }: Project): boolean => config.steps.some((step) => dependenciesOf(step).length > 0);
  if (!projects.some(depends)) return projects;
  const repository = start === checkout.root ? projects : [];
  if (repository !== projects) await collect(checkout, checkout.root, repository, []);
  return projects.filter((project) => {
    try {
      if (depends(project)) orderByDependencies(project, repository);
      return true;
    } catch (error) {
      errors.push(...userProblems(error));
      return false;
    }
  });
}

/**
 * Loads every project at or below `directory`. One that is broken, or shares its name, is left out and has errors.
 * Rendering stays inside `root`, which defaults to the git repository.
 */
export async function findProjects(
  directory: string,
  root?: string,
): Promise<{ root: string; projects: Project[]; errors: Problem[] }> {
  if (!isDirectory(directory)) {
    return { root: root ?? directory, projects: [], errors: [problem("no-project", `${directory} is not a folder.`)] };
  }
  const start = realpathSync.native(directory);
  const repository = root === undefined ? findRepository(start) : realpathSync.native(root);
  const checkout = new Checkout(repository ?? start, repository !== undefined);
  const loaded: Project[] = [];
  const errors: Problem[] = [];
  await collect(checkout, start, loaded, errors);
  if (loaded.length + errors.length === 0) {
    errors.push(
      problem("no-project", `There is no fairlead.yaml at or below ${directory}. \`fairlead init\` writes one.`),
    );
  }
  const projects: Project[] = [];
  for (const project of loaded) {
    const twin = loaded.find((other) => other !== project && other.name === project.name);
    if (!twin) projects.push(project);
    else {
      const message = `The project name "${project.name}" is also used by ${twin.source.file}. Rename one of them.`;
      errors.push(problem("duplicate-project", message, { place: await locate(project.source, ["name"]) }));
    }
  }
  return { root: checkout.root, projects: await linked(projects, checkout, start, errors), errors };
}
