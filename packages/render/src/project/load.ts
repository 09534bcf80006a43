import {
  type FixedImage,
  fail,
  type JsonObject,
  type RegistrySecret,
  type ReleaseOptions,
  releaseOptionsSchema,
  type Target,
  type TargetRef,
} from "@fairlead/model";
import type { Checkout } from "../checkout.ts";
import { hasExpression } from "../expressions.ts";
import { NAMESPACE } from "../field-schemas.ts";
import { checkModuleSettings } from "../modules/settings.ts";
import { allOrProblems } from "../problems.ts";
import { locate, type Source } from "../source.ts";
import { clusterStepsOf } from "../steps/module/index.ts";
import { type ExpandedTarget, expandTargets } from "./clusters.ts";
import { extendedNamespace } from "./extensions.ts";
import { foldOptions } from "./options.ts";
import { checkExpressionPlaces, checkRules } from "./rules.ts";
import {
  type ClustersConfig,
  clustersSchema,
  type ProjectConfig,
  projectSchema,
  type WorkspaceConfig,
  workspaceSchema,
} from "./schema.ts";
import { findSettings, readSettings } from "./settings-file.ts";
import { findingsOf, throwFindings } from "./validate.ts";

export interface Workspace {
  path: string;
  source: Source;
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
  /** Selectors have made their targets, but any field of a step may still be an expression. */
  config: ProjectConfig & { targets: Record<string, ExpandedTarget | null> };
  /** The clusters.yaml that it read, absolute. */
  clustersFile?: string;
  workspaces: Map<string, Workspace>;
  /** Every project of the repository. Present where its apps have dependencies. */
  repository?: Project[];
}

async function loadWorkspaces(project: Read): Promise<Map<string, Workspace>> {
  const { checkout, directory, config, source } = project;
  const users = new Map(Object.entries(config.targets).map(([name, target]) => [target?.workspace, name]));
  const loads = [...users].map(async ([name, target]): Promise<[string, Workspace][]> => {
    if (name === undefined) return [];
    const path = findSettings(checkout, directory, `workspaces/${name}`);
    if (!path) {
      const message = `There is no workspaces/${name}.yaml in the project's folder or any above it.`;
      fail("workspace-missing", message, { place: await locate(source, ["targets", target, "workspace"]) });
    }
    const file = readSettings(checkout, path);
    await throwFindings(findingsOf(workspaceSchema, file.value), file.source);
    const workspace = { path, source: file.source, config: file.value as WorkspaceConfig };
    await throwFindings([...checkModuleSettings(workspace.config.modules), ...file.findings], file.source);
    return [[name, workspace]];
  });
  return new Map((await allOrProblems(loads)).flat());
}

function targetOf(name: string, { config, path, workspaces }: Omit<Project, "targets">): Target {
  const own: ExpandedTarget = config.targets[name] ?? {};
  const { context, environment } = own;
  const namespace = extendedNamespace(own) ?? own.namespace ?? extendedNamespace(config);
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
    ...(config.previousRepositories && { previousRepositories: config.previousRepositories }),
    ...(own.origin && { group: own.origin.group }),
    ...clusterStepsOf(config.steps, workspace),
    options: foldOptions<ReleaseOptions>(releaseOptionsSchema, [own, config]),
    client: { ...config.client, ...own.client },
    backend: own.backend ?? workspace?.backend ?? config.backend ?? { type: "kubernetes" },
    ...(workspace?.secretStore && { secretStore: workspace.secretStore }),
  };
}

type Read = Omit<Project, "targets" | "workspaces">;

async function withSelectedClusters(read: Read): Promise<Read> {
  const { checkout, directory, config, source } = read;
  const [user] = Object.entries(config.targets).find(([, target]) => target?.clusters) ?? [];
  if (user === undefined) return read;
  const clustersFile = findSettings(checkout, directory, "clusters");
  if (!clustersFile) {
    const place = await locate(source, ["targets", user, "clusters"]);
    fail("clusters-missing", "There is no clusters.yaml in the project's folder or any above it.", { place });
  }
  const file = readSettings(checkout, clustersFile);
  await throwFindings([...findingsOf(clustersSchema, file.value), ...file.findings], file.source);
  const { targets, findings } = expandTargets(config.targets, file.value as ClustersConfig);
  await throwFindings(findings, source);
  return { ...read, clustersFile, config: { ...config, targets } };
}

async function withTargets(read: Read): Promise<Project> {
  const project = { ...read, workspaces: await loadWorkspaces(read) };
  return { ...project, targets: Object.keys(read.config.targets).map((name) => targetOf(name, project)) };
}

/** The project with the one target that its `preview` template makes. Undefined if it has none. */
export async function previewOf(project: Project, number: number): Promise<Project | undefined> {
  const { config, source, name } = project;
  if (!config.preview) return undefined;
  const namespace = `${extendedNamespace(config.preview) ?? config.preview.namespace ?? name}-pr-${number}`;
  const extensions = config.preview.extensions?.filter(({ kind }) => kind !== "kubernetesNamespace");
  if (!NAMESPACE.test(namespace)) {
    const message = `would get the namespace ${namespace}, which is not valid. Give it a short \`namespace\``;
    await throwFindings([{ path: ["preview"], message }], source);
  }
  const made = await withTargets({
    ...project,
    config: { ...config, targets: { [`pr-${number}`]: { ...config.preview, namespace, extensions } } },
  });
  const workspaces = new Map([...project.workspaces, ...made.workspaces]);
  return { ...made, workspaces, targets: made.targets.map((target) => ({ ...target, preview: true })) };
}

/** Fixed images with those that count most last, and logins with them first. */
export function settingsOf(
  { config }: Project,
  { target }: Target,
): { images: FixedImage[]; registrySecrets: RegistrySecret[] } {
  const own = config.targets[target];
  return {
    images: [...(config.images ?? []), ...(own?.images ?? [])],
    registrySecrets: [...(own?.registrySecrets ?? []), ...(config.registrySecrets ?? [])],
  };
}

export async function loadProject(checkout: Checkout, directory: string, fileName: string): Promise<Project> {
  const { value, source, findings } = readSettings(checkout, checkout.resolve(directory, fileName));
  const misplaced = checkExpressionPlaces(value as JsonObject);
  await throwFindings([...misplaced, ...findingsOf(projectSchema, value, hasExpression)], source);
  const config = value as ProjectConfig;
  await throwFindings([...checkRules(config), ...findings], source);
  const read = { name: config.name, path: checkout.nameOf(directory), directory, checkout, source, config };
  return withTargets(await withSelectedClusters(read));
}
