import { existsSync } from "node:fs";
import { join } from "node:path";
import { differingLeaves, type IndexPath, isPodAnnotation, type JsonObject, withValue } from "@fairlead/model";
import { parseAllDocuments } from "yaml";
import { type Cluster, exec, start, tool, type Untyped } from "../rig/index.ts";
import type { Exit } from "../rig/process.ts";

export type StepKind = "manifests" | "kustomize" | "helm";

export interface ObjectName {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** What kubectl, Kustomize and Helm make of a folder, with no part of Fairlead involved. */
export interface Oracle {
  /** The live objects that the folder describes. One that is missing is an error. */
  objects(): Promise<ObjectName[]>;
  /** `kubectl diff --server-side`: exit code 0 means no difference, 1 a difference, and more an error. */
  diff(): Promise<Exit>;
  /** The names of the fields that a chart makes up anew in each rendering, which `diff` leaves out. */
  generated(): Promise<string[]>;
}

export const RELEASE_NAME = "app";

const KUBECTL_YAML: Parameters<typeof parseAllDocuments>[1] = {
  version: "1.1",
  uniqueKeys: false,
  customTags: (tags) => tags.filter((tag) => typeof tag === "string" || !/timestamp/.test(tag.tag)),
};

export function detectKind(folder: string): StepKind {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (has("Chart.yaml")) return "helm";
  return ["kustomization.yaml", "kustomization.yml", "Kustomization"].some(has) ? "kustomize" : "manifests";
}

function byName(objects: Untyped[]): JsonObject {
  return Object.fromEntries(
    objects.map((object) => [[object.kind, object.metadata?.namespace, object.metadata?.name].join(), object]),
  );
}

export async function oracleFor(cluster: Cluster, folder: string, namespace: string): Promise<Oracle> {
  const kind = detectKind(folder);
  const env = {
    KUBECONFIG: cluster.kubeconfigWith("local"),
    KUBECACHEDIR: join(cluster.directory, "cache"),
    KUBECTL_EXTERNAL_DIFF: undefined,
  };
  // Unlike --namespace, a context's namespace does not forbid the others.
  await exec(tool("kubectl"), ["config", "set-context", "--current", "--namespace", namespace], { env });

  const helmFlags = ["--no-hooks", "--include-crds"];
  const template = async (...flags: string[]): Promise<Untyped[]> => {
    const text = await exec(tool("helm"), ["template", RELEASE_NAME, folder, ...helmFlags, ...flags], { env });
    return parseAllDocuments(text, KUBECTL_YAML).flatMap((document) => document.toJS() ?? []);
  };
  const live = (): Promise<Untyped[]> => template("--dry-run=server", "--take-ownership");
  let random: Promise<IndexPath[]> | undefined;
  const findRandom = async (): Promise<IndexPath[]> => {
    const offline = (): Promise<Untyped[]> => template("--kube-version=1.34.0");
    const [one, other, first, second] = await Promise.all([live(), live(), offline(), offline()]);
    // A checksum of a password that `lookup` finds by now was random when it was installed.
    const checksums = differingLeaves(byName(first), byName(second)).filter(isPodAnnotation);
    return [...differingLeaves(byName(one), byName(other)), ...checksums];
  };
  const randomPaths = async (): Promise<IndexPath[]> => {
    if (kind === "helm") random ??= findRandom();
    return random ?? [];
  };
  const renderers = {
    manifests: async () => undefined,
    kustomize: () => exec(tool("kustomize"), ["build", folder]),
    async helm() {
      const paths = await randomPaths();
      // A server-side apply leaves a field that it omits to the manager that holds it.
      const objects = paths.reduce((rest, path) => withValue(rest, path, undefined), byName(await live()));
      return JSON.stringify({ apiVersion: "v1", kind: "List", items: Object.values(objects) });
    },
  };
  const kubectl = async (...args: string[]): Promise<Exit> => {
    const input = await renderers[kind]();
    const source = input === undefined ? ["--recursive", "--filename", folder] : ["--filename", "-"];
    return start(tool("kubectl"), [...args, ...source], { env, input }).done;
  };
  return {
    async objects() {
      const { code, stdout, stderr } = await kubectl("get", "--output=json");
      if (code !== 0) throw new Error(`kubectl does not find every object\n${stderr}`);
      const found = JSON.parse(stdout);
      return (found.items ?? [found]).map(({ apiVersion, kind, metadata: { namespace, name } }: Untyped) => ({
        apiVersion,
        kind,
        namespace,
        name,
      }));
    },
    diff: () => kubectl("diff", "--server-side", "--force-conflicts"),
    generated: async () => [...new Set((await randomPaths()).map((path) => String(path.at(-1))))],
  };
}
