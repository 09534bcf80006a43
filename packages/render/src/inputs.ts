import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  digest,
  isObject,
  type JsonObject,
  mentionsReference,
  parseYamlDocuments,
  stepOptionsSchema,
  stringifyJson,
  valueAt,
} from "@fairlead/model";
import { Checkout, isDirectory } from "./checkout.ts";
import { userProblems } from "./problems.ts";
import { PROJECT_FILE } from "./project/file-name.ts";
import type { StepConfig } from "./project/schema.ts";
import { EXACT_VERSION } from "./steps/helm/version.ts";
import { kindsOf, STEP_KINDS } from "./steps/kinds.ts";
import type { StepContext } from "./steps/step-kind.ts";

/** The files that a step reads. Undefined where a program, a download, a reference or the like has a say. */
type Reads = string[] | undefined;

/** Any other field may name a file that is not followed here. */
const TRACED_STEP_FIELDS = new Set([
  ..."name dependsOn context when tags manifests template kustomize helm app module".split(" "),
  ...Object.keys(stepOptionsSchema.shape),
]);
const TRACED_HELM_FIELDS = new Set(
  "chart repo version name namespace values valuesFiles skipCrds plainHttp credentials".split(" "),
);

class RecordingCheckout extends Checkout {
  readonly paths = new Set<string>();

  override resolve(folder: string, written: string): string {
    const path = super.resolve(folder, written);
    if (!isDirectory(path)) this.paths.add(path);
    return path;
  }
}

function filesAt(path: string, { checkout }: StepContext, accept: (name: string) => boolean = () => true): string[] {
  if (!isDirectory(path)) return [path];
  const found = checkout.files(path, (name, isFolder) =>
    isFolder ? name !== ".git" && name !== "node_modules" : accept(name),
  );
  return found.map((file) => file.path);
}

async function kustomizeReads(folder: string, context: StepContext): Promise<Reads> {
  const { traceInputs } = await import("./steps/kustomize/inputs.ts");
  const checkout = new RecordingCheckout(context.checkout.root, context.checkout.confined);
  // An untrusted trace refuses just what cannot be followed: remote bases, and plugins that are built.
  traceInputs(folder, { ...context, checkout, untrusted: true });
  return [...checkout.paths];
}

/** These run no program, so rendering them is the cheapest way to learn what they read. */
async function moduleReads(kind: "app" | "module", step: StepConfig, context: StepContext): Promise<Reads> {
  const { isSelfContained } = await import("./modules/self-contained.ts");
  if (!isSelfContained(step as JsonObject, context)) return undefined;
  const checkout = new RecordingCheckout(context.checkout.root, context.checkout.confined);
  const { manifests, patches, generated = [] } = await STEP_KINDS[kind].render(step, { ...context, checkout });
  // The workspace's config can put a reference there too.
  const isOutside =
    generated.length > 0 || mentionsReference(stringifyJson([manifests, patches, context.workspace?.config.modules]));
  return isOutside ? undefined : [...checkout.paths];
}

function chartReads(path: string, context: StepContext, dependents: string[] = []): Reads {
  if (dependents.includes(path)) return undefined;
  const { checkout } = context;
  const files = filesAt(path, context);
  const has = (name: string): boolean => files.includes(join(path, name));
  const dependencies = ["Chart.yaml", "requirements.yaml"].filter(has).flatMap((name) => {
    const listed = valueAt(parseYamlDocuments(checkout.read(join(path, name)), name)[0], ["dependencies"]);
    return Array.isArray(listed) ? listed.filter(isObject) : [];
  });
  const more = dependencies.map(({ repository, version }): Reads => {
    const address = String(repository ?? "");
    if (address.startsWith("file://")) {
      return chartReads(checkout.resolve(path, address.slice("file://".length)), context, [...dependents, path]);
    }
    return !address || has("Chart.lock") || EXACT_VERSION.test(String(version)) ? [] : undefined;
  });
  return more.includes(undefined) ? undefined : [...files, ...(more as string[][]).flat()];
}

async function readsOf(step: StepConfig, context: StepContext): Promise<Reads> {
  const { checkout, directory, settingsFiles, once } = context;
  if (Object.keys(step).some((field) => !TRACED_STEP_FIELDS.has(field))) return undefined;
  const [kind] = kindsOf(step);
  const source = (step as Record<string, unknown>)[kind as string];
  const at = (written: unknown): string => checkout.resolve(directory, String(written));
  const traced = (path: string, trace: () => Reads | Promise<Reads>): Reads | Promise<Reads> =>
    once(["reads", kind, checkout.root, path], trace);
  if (kind === "app" || kind === "module") return moduleReads(kind, step, context);
  if (kind === "kustomize") return traced(at(source), () => kustomizeReads(at(source), context));
  if (kind === "manifests") {
    const isManifest = (name: string): boolean => /\.(?:ya?ml|json)$/i.test(name) && !PROJECT_FILE.test(name);
    const files = await traced(at(source), () => filesAt(at(source), context, isManifest));
    return files?.filter((path) => !settingsFiles.includes(path));
  }
  if (kind !== "helm" || !isObject(source) || Object.keys(source).some((field) => !TRACED_HELM_FIELDS.has(field))) {
    return undefined;
  }
  const values = ((source.valuesFiles ?? []) as string[]).map(at);
  if (source.repo || String(source.chart).includes("://")) {
    return EXACT_VERSION.test(String(source.version)) ? values : undefined;
  }
  const chart = await traced(at(source.chart), () => chartReads(at(source.chart), context));
  return chart && [...chart, ...values];
}

function fileDigest(path: string, { checkout, once }: StepContext): string | undefined {
  return once(["file digest", path], () => {
    let content: Buffer;
    try {
      content = readFileSync(path);
    } catch {
      // The render says so, if it needs the file.
      return undefined;
    }
    if (mentionsReference(content.toString())) return undefined;
    return `${checkout.nameOf(path)} ${createHash("sha256").update(content).digest("hex")}`;
  });
}

/** Of an evaluated step and every file that it reads, without rendering it. Undefined when in doubt. */
export async function stepInputsDigest(step: StepConfig, context: StepContext): Promise<string | undefined> {
  const reads = await readsOf(step, context).catch((error) => void userProblems(error));
  const files = reads?.map((path) => fileDigest(path, context));
  // A template can read any variable. Other steps have read theirs already.
  const settings = stringifyJson([step, "template" in step && context.variables]);
  if (!files || files.includes(undefined) || mentionsReference(settings)) return undefined;
  return digest([settings, ...files].join("\n"));
}
