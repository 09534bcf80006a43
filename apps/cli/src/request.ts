import { resolve } from "node:path";
import { checkImages, parseArgs, parseImages, type RunRequest, readResultFile } from "@fairlead/core";
import {
  type BackendConfig,
  backendSchema,
  type FixedImage,
  fail,
  isObject,
  type JsonObject,
  parseDuration,
  parseYamlDocuments,
  readText,
} from "@fairlead/model";
import type { Flags, Invocation } from "./flags.ts";

function revisionOf(text: string): number {
  return /^[1-9]\d{0,8}$/.test(text)
    ? Number(text)
    : fail("usage", "--revision takes a number that `fairlead releases` lists.");
}

function readImagesFile(path: string): FixedImage[] {
  const [document, another] = parseYamlDocuments(readText(path), path);
  if (another !== undefined) fail("usage", `${path} holds several YAML documents. Join their \`images\` in one list.`);
  return checkImages(isObject(document) ? document.images : document, path);
}

function readDesiredSpec(path: string): JsonObject {
  const [document, another] = parseYamlDocuments(readText(path), path).filter((found) => found !== null);
  return isObject(document) && another === undefined
    ? document
    : fail("usage", `${path} must hold one YAML mapping: the fields of the spec to change, such as \`replicas: 3\`.`);
}

function traceOf({
  object,
  namespace,
  desiredSpec,
  stateEvaluationExpression,
  next,
  locale,
}: Flags): RunRequest["trace"] {
  const spec = desiredSpec === undefined ? undefined : readDesiredSpec(desiredSpec);
  return { object, namespace, desiredSpec: spec, stateEvaluationExpression, next, locale };
}

function backendOf(text: string): BackendConfig {
  const { data } = backendSchema.safeParse(parseYamlDocuments(text, "--from")[0]);
  return (
    data ??
    fail("usage", "--from takes a backend as fairlead.yaml has it, such as '{type: local, configs: {path: /data}}'.")
  );
}

export function requestOf({ command, flags }: Invocation): RunRequest {
  const { offline, base, timeout, lockTtl, revision } = flags;
  if (command === "plan" && offline && base === undefined) {
    fail("usage", "plan --offline compares two commits. Name the earlier one, as in --base origin/main.");
  }
  return {
    command,
    directory: resolve(flags.directory),
    target: flags.target,
    args: parseArgs(flags.arg ?? []),
    images: [
      ...(flags.fixedImagesFile === undefined ? [] : readImagesFile(flags.fixedImagesFile)),
      ...parseImages(flags.image ?? []),
    ],
    updateImages: flags.updateImages,
    registrySecrets: flags.registrySecret?.map((name) => ({ name })),
    deployMode: flags.deployMode,
    promote: flags.promote === undefined ? undefined : readResultFile(flags.promote),
    expect: flags.expect === undefined ? undefined : readResultFile(flags.expect),
    includeTags: flags.includeTag,
    excludeTags: flags.excludeTag,
    includeDeploymentDirs: flags.includeDeploymentDir,
    excludeDeploymentDirs: flags.excludeDeploymentDir,
    affectedSince: flags.affectedSince,
    maxParallel: flags.maxParallel === undefined ? undefined : Number(flags.maxParallel),
    repository: flags.repository,
    preview: flags.preview === undefined ? undefined : { number: Number(flags.preview) },
    dryRun: flags.dryRun,
    forceApply: flags.forceApply,
    replaceOnError: flags.replaceOnError,
    forceReplaceOnError: flags.forceReplaceOnError,
    abortOnError: flags.abortOnError,
    // Without the flag it reads as true, which must not beat a project's `prune: false`.
    prune: flags.prune === false ? false : undefined,
    revision: revision === undefined ? undefined : revisionOf(revision),
    wait: flags.wait,
    timeoutMs: timeout === undefined ? undefined : parseDuration(timeout, "--timeout"),
    lockTtlMs: lockTtl === undefined ? undefined : parseDuration(lockTtl, "--lock-ttl"),
    allowDelete: flags.allowDelete,
    full: flags.full,
    migrateFrom: flags.from === undefined ? undefined : backendOf(flags.from),
    trace: traceOf(flags),
    offline,
    ...(offline ? { offlineBase: base } : { base }),
  };
}
