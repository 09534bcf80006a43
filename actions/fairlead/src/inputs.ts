import { posix, resolve } from "node:path";
import { getInput, getMultilineInput } from "@actions/core";
import { parseArgs, parseImages, readResultFile } from "@fairlead/core";
import { type Job, repositoryId } from "@fairlead/github";
import { COMMANDS, fail, parseDuration, type Result } from "@fairlead/model";
import { withOidc } from "./oidc.ts";
import { readResults } from "./results.ts";

function optional<Value>(name: string, parse: (text: string) => Value): Value | undefined {
  const text = getInput(name);
  return text ? parse(text) : undefined;
}

function flag(name: string): boolean | undefined {
  return optional(name, (text) =>
    /^(true|false)$/i.test(text) ? /^true$/i.test(text) : fail("bad-input", `The input ${name} must be true or false.`),
  );
}

function choice<Value extends string>(name: string, values: readonly Value[]): Value | undefined {
  const refuse = (): never => fail("bad-input", `The input ${name} must be one of ${values.join(", ")}.`);
  return optional(name, (text) => values.find((value) => value === text) ?? refuse());
}

function count(name: string, meaning: string): number | undefined {
  return optional(name, (text) =>
    /^[1-9]\d{0,8}$/.test(text) ? Number(text) : fail("bad-input", `The input ${name} must be ${meaning}.`),
  );
}

function duration(name: string): number | undefined {
  return optional(name, (text) => parseDuration(text, `The input ${name}`));
}

function lines(name: string): string[] {
  return getMultilineInput(name).filter(Boolean);
}

function list(name: string): string[] | undefined {
  return optional(name, (text) => text.split(/\s*[,\n]\s*/).filter(Boolean));
}

export function readKubeconfig(): string | undefined {
  // Trimming would unindent only its first line.
  return optional("kubeconfig", () => getInput("kubeconfig", { trimWhitespace: false }));
}

export function workspace(): string {
  return process.env.GITHUB_WORKSPACE ?? process.cwd();
}

/** Inputs that only some commands read. With no `command`, the event decides between plan and apply. */
const ONLY_FOR: Record<string, (string | undefined)[]> = {
  revision: ["rollback"],
  results: ["report"],
  matrix: ["report"],
  base: ["destroy", "plan", "apply", undefined],
  promote: ["plan", "apply", undefined],
  expect: ["apply", undefined],
  preview: ["apply", "destroy", undefined],
};

function readRequest(): Job["request"] {
  const resultIn = (name: string): Result | undefined =>
    optional(name, (file) => readResultFile(resolve(workspace(), file)));
  const { GITHUB_SERVER_URL: server = "https://github.com", GITHUB_REPOSITORY_ID: id } = process.env;
  return {
    directory: resolve(workspace(), getInput("path")),
    target: getInput("target") || undefined,
    kubeconfig: optional("oidc-audience", (audience) => withOidc(readKubeconfig(), audience)) ?? readKubeconfig(),
    repository: id ? repositoryId(server, id) : undefined,
    args: parseArgs(lines("args")),
    images: parseImages(lines("images")),
    updateImages: flag("update-images"),
    deployMode: choice("deploy-mode", ["full-deploy", "poke-images"]),
    promote: resultIn("promote"),
    expect: resultIn("expect"),
    includeTags: list("include-tags"),
    excludeTags: list("exclude-tags"),
    includeDeploymentDirs: list("include-deployment-dirs"),
    excludeDeploymentDirs: list("exclude-deployment-dirs"),
    maxParallel: count("max-parallel", "a number of targets"),
    base: getInput("base") || undefined,
    revision: count("revision", "a release's number"),
    wait: flag("wait"),
    timeoutMs: duration("timeout"),
    lockTtlMs: duration("lock-ttl"),
    allowDelete: flag("allow-delete"),
    full: flag("full"),
  };
}

/** The step's inputs. `run` names the workflow and the job that the step is in. */
export function readJob(run: { identity: string[]; url: string }): Job {
  const command = choice("command", [...COMMANDS, "report"]);
  for (const [name, commands] of Object.entries(ONLY_FOR)) {
    if (commands.includes(command) || ["", "false"].includes(getInput(name))) continue;
    fail("bad-input", `The input ${name} needs \`command: ${commands[0]}\`.`);
  }
  return {
    ...(command === "report"
      ? { results: readResults(lines("results"), workspace(), getInput("matrix")) }
      : { command }),
    environment: getInput("environment") || undefined,
    identity: [...run.identity, posix.join(getInput("path"), "./"), getInput("comment-key")],
    url: run.url,
    comment: flag("comment"),
    affectedOnly: flag("affected-only"),
    preview: flag("preview") || undefined,
    request: readRequest(),
  };
}
