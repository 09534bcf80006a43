import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { loadKubeconfig } from "@fairlead/kube";
import { fail, groupOf, type Problem, parseId, problem, repositoryRoot, runGit } from "@fairlead/model";
import { findProjects } from "@fairlead/render";
import { run } from "../run.ts";
import { projectFile, slugOf } from "./project-file.ts";
import { rbacManifests } from "./rbac.ts";
import { findSources } from "./sources.ts";
import { deployWorkflow, dispatchWorkflow } from "./workflows.ts";

export interface Initialised {
  /** Relative to the repository's root. */
  written: string[];
  kept: string[];
  warnings: Problem[];
}

async function defaultBranch(root: string): Promise<string> {
  const git = (...args: string[]): Promise<string> => runGit(root, args).catch(() => "");
  const remote = await git("symbolic-ref", "--short", "refs/remotes/origin/HEAD");
  const local = await git(
    "for-each-ref",
    "--count=1",
    "--format=%(refname:short)",
    "refs/heads/main",
    "refs/heads/master",
  );
  return remote.replace(/^origin\//, "") || local || "main";
}

async function renderOffline(directory: string): Promise<{ ids: string[]; warnings: Problem[] }> {
  const { errors, targets } = await run({ command: "render", directory, offline: true });
  const problems = [
    ...errors.filter(({ code }) => code !== "no-project"),
    ...targets.flatMap((target) => target.errors),
  ];
  return {
    ids: targets.flatMap(({ resources = [] }) => resources.map(({ id }) => id)),
    warnings: [...new Set(problems.map(({ message }) => message))].map((message) =>
      problem("does-not-render", message),
    ),
  };
}

/** Writes whichever of fairlead.yaml and the workflows are missing, and renders the result. */
export async function init(directory: string): Promise<Initialised> {
  if (!existsSync(directory)) fail("no-project", `${directory} is not a folder.`);
  const root = repositoryRoot(directory);
  const nameOf = (path: string): string => relative(root, path).replaceAll(sep, "/") || ".";
  const files = new Map<string, string>();
  const { errors, projects } = await findProjects(directory);
  const kept = projects.map(({ source }) => source.file);
  if (errors.some(({ code }) => code === "no-project")) {
    const sources = findSources(directory);
    if (sources.length === 0) {
      fail("no-sources", `There is no manifest, kustomization or chart at or below ${directory}. Add one, or pass -C.`);
    }
    const { context, currentContext } = loadKubeconfig();
    const contexts = { names: [...context.keys()], current: currentContext };
    files.set(join(directory, "fairlead.yaml"), projectFile(slugOf(basename(directory), "app"), sources, contexts));
  }
  const folder = join(root, ".github", "workflows");
  const present = existsSync(folder) ? readdirSync(folder) : [];
  const workflows = {
    fairlead: deployWorkflow(nameOf(directory), await defaultBranch(root)),
    "fairlead-operate": dispatchWorkflow(nameOf(directory)),
  };
  for (const [name, text] of Object.entries(workflows)) {
    const existing = present.find((file) => file.replace(/\.ya?ml$/, "") === name);
    if (existing) kept.push(nameOf(join(folder, existing)));
    else files.set(join(folder, `${name}.yml`), text);
  }
  for (const [path, text] of files) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: "wx" });
    } catch (error) {
      fail("file-unwritable", `${nameOf(path)} cannot be written (${(error as NodeJS.ErrnoException).code}).`);
    }
  }
  return { written: [...files.keys()].map(nameOf), kept, warnings: (await renderOffline(directory)).warnings };
}

/** The roles cover the API groups of what the projects render. */
export async function initRbac(directory: string): Promise<{ manifests: string; warnings: Problem[] }> {
  const { ids, warnings } = await renderOffline(directory);
  return { manifests: rbacManifests(ids.map((id) => groupOf(parseId(id).apiVersion)).sort()), warnings };
}
