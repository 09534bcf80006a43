import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  fail,
  type Json,
  type JsonObject,
  parseYamlStream,
  type ReleaseOptions,
  releaseOptionsSchema,
  type Target,
  type TargetRef,
} from "@fairlead/model";
import type { Checkout } from "../checkout.ts";
import { hasExpression } from "../expressions.ts";
import { allOrProblems } from "../problems.ts";
import { locate, type Source } from "../source.ts";
import { foldOptions } from "./options.ts";
import { checkExpressionPlaces, checkRules } from "./rules.ts";
import { type ProjectConfig, projectSchema, type WorkspaceConfig, workspaceSchema } from "./schema.ts";
import { findingsOf, throwFindings } from "./validate.ts";

export interface Workspace {
  path: string;
  config: WorkspaceConfig;
}

export interface Project {
  name: string;
  /** Its folder, relative to the repository's root: `.` for the root itself. */
  path: string;
  targets: Target[];
  /** Its folder, absolute. */
  directory: string;
  checkout: Checkout;
  source: Source;
  /** As written: any field of a step may still be an expression. */
  config: ProjectConfig;
  workspaces: Map<string, Workspace>;
}

function readSettings(checkout: Checkout, path: string): { value: Json; source: Source } {
  const source = { file: checkout.nameOf(path), text: checkout.read(path) };
  const [first, second] = parseYamlStream(source.text, source.file, { strictKeys: true });
  if (second) {
    const place = { file: source.file, line: second.line };
    fail("invalid-project", "A second YAML document starts here. This file holds only one.", { place });
  }
  return { value: first?.value ?? {}, source };
}

function findWorkspace(checkout: Checkout, folder: string, name: string): string | undefined {
  const file = [`workspaces/${name}.yaml`, `workspaces/${name}.yml`].find((way) => existsSync(join(folder, way)));
  if (file) return checkout.resolve(folder, file);
  const isTop = folder === dirname(folder) || (checkout.confined && folder === checkout.root);
  return isTop ? undefined : findWorkspace(checkout, dirname(folder), name);
}

async function loadWorkspaces(project: Omit<Project, "targets" | "workspaces">): Promise<Map<string, Workspace>> {
  const { checkout, directory, config, source } = project;
  const users = new Map(Object.entries(config.targets).map(([name, target]) => [target?.workspace, name]));
  const loads = [...users].map(async ([name, target]): Promise<[string, Workspace][]> => {
    if (name === undefined) return [];
    const path = findWorkspace(checkout, directory, name);
    if (!path) {
      const message = `There is no workspaces/${name}.yaml in the project's folder or any above it.`;
      fail("workspace-missing", message, { place: await locate(source, ["targets", target, "workspace"]) });
    }
    const file = readSettings(checkout, path);
    await throwFindings(findingsOf(workspaceSchema, file.value), file.source);
    return [[name, { path, config: file.value as WorkspaceConfig }]];
  });
  return new Map((await allOrProblems(loads)).flat());
}

function targetOf(name: string, { config, path, workspaces }: Omit<Project, "targets">): Target {
  const own = config.targets[name] ?? {};
  const { context, namespace, environment } = own;
  const toRef = (ref: string): TargetRef => {
    const [target = "", project = config.name] = ref.split("/").reverse();
    return { project, target };
  };
  const workspace = workspaces.get(own.workspace ?? "")?.config;
  return {
    project: config.name,
    target: name,
    path,
    ...(context && { context }),
    ...(namespace && { namespace }),
    ...(environment && { environment }),
    dependsOn: (own.dependsOn ?? []).map(toRef),
    previousNames: (own.previousNames ?? []).map(toRef),
    options: foldOptions<ReleaseOptions>(releaseOptionsSchema, [own, config]),
    client: { ...config.client, ...own.client },
    backend: own.backend ?? workspace?.backend ?? config.backend ?? { type: "kubernetes" },
  };
}

export async function loadProject(checkout: Checkout, directory: string, fileName: string): Promise<Project> {
  const { value, source } = readSettings(checkout, checkout.resolve(directory, fileName));
  const misplaced = checkExpressionPlaces(value as JsonObject);
  await throwFindings([...misplaced, ...findingsOf(projectSchema, value, hasExpression)], source);
  const config = value as ProjectConfig;
  await throwFindings(checkRules(config), source);
  const read = { name: config.name, path: checkout.nameOf(directory), directory, checkout, source, config };
  const project = { ...read, workspaces: await loadWorkspaces(read) };
  return { ...project, targets: Object.keys(config.targets).map((name) => targetOf(name, project)) };
}
