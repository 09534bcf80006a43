import { dirname, resolve } from "node:path";
import { checkImages, readValidFile } from "@fairlead/core";
import { digest, fail, findCycle, stringifyJson } from "@fairlead/model";
import { configSchema, type SourceRef, type WrittenDeployment } from "./schema.ts";

const FIVE_MINUTES = 5 * 60_000;

/** An entry of the operator's file, with its template and defaults folded in. Durations are in milliseconds. */
export interface Deployment extends Omit<WrittenDeployment, "template"> {
  interval: number;
  retryInterval: number;
  validateInterval: number;
  timeout: number;
  /** Changes with any field of the entry. */
  digest: string;
}

export interface Config {
  url?: string;
  concurrency: number;
  drainTimeout: number;
  /** Each after those that it depends on. */
  deployments: Deployment[];
}

export function escapePattern(name: string): string {
  return name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** GitHub ignores the case of a repository's name. */
export function sourceName({ kind, name }: SourceRef): string {
  return kind === "Bucket" ? `bucket ${name}` : name.toLowerCase();
}

export function deploymentsOf({ deployments }: Config, repository: string, branch?: string): Deployment[] {
  return deployments.filter(
    ({ sourceRef: ref }) =>
      ref.kind === "GitRepository" &&
      sourceName(ref) === repository.toLowerCase() &&
      (branch === undefined || ref.branch === branch),
  );
}

function settle({ template, ...own }: WrittenDeployment, file: string): Deployment {
  const written = { ...own, ...template?.spec };
  const { name, target, targetPattern, kubeConfig, images, sourceRef } = written;
  const refuse = (message: string): never => fail("invalid-config", `${name}: ${message}`, { place: { file } });
  if ((target === undefined) === (targetPattern === undefined)) refuse("give either `target` or `targetPattern`.");
  if (written.previews && sourceRef.kind === "Bucket") refuse("a Bucket has no pull requests. Remove `previews`.");
  try {
    new RegExp(targetPattern ?? "");
  } catch {
    refuse("`targetPattern` is not a regular expression. For all of prod, write prod-.*");
  }
  if (images) checkImages(images, `${file}: ${name}`);
  // With a template, the entry's own interval is how often targets are looked for.
  const intervals = [own.interval, written.interval].filter((given) => given !== undefined);
  const interval = intervals.length > 0 ? Math.min(...intervals) : FIVE_MINUTES;
  return {
    ...written,
    ...(kubeConfig && "file" in kubeConfig && { kubeConfig: { file: resolve(dirname(file), kubeConfig.file) } }),
    interval,
    retryInterval: written.retryInterval ?? interval,
    validateInterval: written.validateInterval ?? FIVE_MINUTES,
    timeout: written.timeout ?? Math.max(interval, FIVE_MINUTES),
    digest: digest(stringifyJson(written)),
  };
}

function inOrder(deployments: Deployment[], file: string): Deployment[] {
  const refuse = (message: string): never => fail("invalid-config", message, { place: { file } });
  const byName = new Map(deployments.map((deployment) => [deployment.name, deployment]));
  const twin = deployments.find((deployment) => byName.get(deployment.name) !== deployment);
  if (twin) refuse(`Two deployments are named ${twin.name}. Rename one.`);
  const cycle = findCycle([...byName.keys()], (name) => byName.get(name)?.dependsOn ?? []);
  if (cycle) refuse(`Deployments depend on each other: ${cycle.join(" -> ")}. Remove one dependsOn.`);
  const ordered = new Set<Deployment>();
  const visit = (deployment: Deployment): void => {
    if (ordered.has(deployment)) return;
    for (const name of deployment.dependsOn) {
      visit(byName.get(name) ?? refuse(`${deployment.name} depends on ${name}, which is not in this file.`));
    }
    ordered.add(deployment);
  };
  deployments.forEach(visit);
  return [...ordered];
}

export async function loadConfig(file: string): Promise<Config> {
  const data = await readValidFile(configSchema, file);
  const deployments = data.deployments.map((written) => settle(written, file));
  return { ...data, deployments: inOrder(deployments, file) };
}
