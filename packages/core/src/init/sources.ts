import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { FairleadError, groupOf, isObject, type JsonObject, parseYamlDocuments, readText } from "@fairlead/model";

/** Something that a step can be made of. Paths are relative to the folder that was searched. */
export interface Source {
  kind: "manifests" | "kustomize" | "helm";
  path: string;
  /** Of a chart: the files beside its values.yaml. */
  valuesFiles?: string[];
}

const SKIPPED = /^(?:\..*|node_modules|vendor|testdata|fixtures)$/;
const DATA_FILE = /\.(?:ya?ml|json)$/i;
const KUSTOMIZATION = /^(?:kustomization\.ya?ml|Kustomization)$/;
/** Tools whose own settings look like manifests. */
const TOOL_GROUPS = /^(?:skaffold|backstage\.io|kind\.x-k8s\.io|k3d\.io|eksctl\.io|kustomize\.config\.k8s\.io)$/;

export const ENVIRONMENT =
  /^(?:dev|development|test|testing|qa|uat|stage|staging|preprod|prod|production)(?:-[a-z0-9-]*[a-z0-9])?$/;

function filesBelow(root: string, folder: string): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true })
    .filter(({ name }) => !SKIPPED.test(name))
    .flatMap((entry) => {
      const path = posix.join(folder, entry.name);
      return entry.isDirectory() ? filesBelow(root, path) : entry.isFile() ? path : [];
    })
    .sort();
}

/** Empty for a file that is not YAML, such as a template. */
function documentsOf(root: string, file: string): JsonObject[] {
  try {
    return parseYamlDocuments(readText(join(root, file), file), file).map((value) => (isObject(value) ? value : {}));
  } catch (error) {
    if (error instanceof FairleadError) return [];
    throw error;
  }
}

function isManifest({ apiVersion, kind, metadata, items }: JsonObject): boolean {
  const named = isObject(metadata) || Array.isArray(items);
  return typeof apiVersion === "string" && typeof kind === "string" && named && !TOOL_GROUPS.test(groupOf(apiVersion));
}

function isBelow(folder: string, path: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

/** The paths that a kustomization or a chart builds on. */
function usedBy(root: string, file: string): string[] {
  const [{ resources, bases, components, dependencies } = {}] = documentsOf(root, file);
  const charts = [dependencies ?? []]
    .flat()
    .flatMap((entry) => /^file:\/\/(.+)/.exec(isObject(entry) ? String(entry.repository) : "")?.[1] ?? []);
  return [resources ?? [], bases ?? [], components ?? [], charts]
    .flat()
    .map((path) => posix.join(posix.dirname(file), String(path), "."));
}

/** The widest folder around `file` that holds nothing but manifests of one environment, or else the file. */
function widest(file: string, manifests: string[], others: string[]): string {
  let path = file;
  for (let folder = posix.dirname(file); folder !== "."; folder = posix.dirname(folder)) {
    const splits = (manifest: string): boolean =>
      isBelow(folder, manifest) &&
      posix
        .relative(folder, manifest)
        .split("/")
        .some((part) => ENVIRONMENT.test(part));
    if (others.some((other) => isBelow(folder, other)) || manifests.some(splits)) break;
    path = folder;
  }
  return path;
}

/** The charts and kustomizations that nothing else builds on, and the manifests that belong to neither. */
export function findSources(root: string): Source[] {
  const files = filesBelow(root, ".");
  const chartFiles = files.filter((file) => posix.basename(file) === "Chart.yaml");
  const isInChart = (file: string): boolean =>
    chartFiles.some((chart) => chart !== file && isBelow(posix.dirname(chart), file));
  const kustomizations = files.filter((file) => KUSTOMIZATION.test(posix.basename(file)) && !isInChart(file));
  const tops = [...chartFiles.filter((file) => !isInChart(file)), ...kustomizations];
  const used = tops.flatMap((file) => usedBy(root, file));
  const built = tops.flatMap((file): Source[] => {
    const path = posix.dirname(file);
    const [{ kind, type } = {}] = documentsOf(root, file);
    if (used.includes(path) || kind === "Component" || type === "library") return [];
    if (kustomizations.includes(file)) return [{ kind: "kustomize", path }];
    return [
      {
        kind: "helm",
        path,
        valuesFiles: files.filter(
          (other) => posix.dirname(other) === path && /^values[-.].+\.ya?ml$/.test(posix.basename(other)),
        ),
      },
    ];
  });
  const taken = [...tops.map((file) => posix.dirname(file)), ...used];
  const data = files.filter((file) => DATA_FILE.test(file));
  const manifests = data.filter((file) => {
    const documents = taken.some((path) => isBelow(path, file)) ? [] : documentsOf(root, file);
    return documents.length > 0 && documents.every(isManifest);
  });
  const others = [...tops, ...data.filter((file) => !manifests.includes(file))];
  const paths = new Set(manifests.map((file) => widest(file, manifests, others)));
  return [...[...paths].map((path): Source => ({ kind: "manifests", path })), ...built];
}
