import { readFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import type { Result } from "@fairlead/model";
import { parse } from "yaml";
import type { GitHub, WorkflowEvent } from "./github/index.ts";
import { type Exit, type Running, start } from "./process.ts";
import { scratchProject } from "./scratch.ts";
import { shortRunFlags } from "./thrift.ts";
import { root, tool } from "./tools.ts";
import { readLog, type WorkflowCommand } from "./workflow-commands.ts";

export interface ActionOptions {
  /** The step's `with`. */
  inputs?: Record<string, string>;
  /** A path, whose content becomes the `kubeconfig` input. Without it the Action has no cluster. */
  kubeconfig?: string;
  /** The commit to check out in place of the event's. */
  checkout?: string;
  /** Check out with history, as `fetch-depth: 0` does. */
  history?: boolean;
  /** The folder that holds action.yml. Default: this repository. */
  actionRoot?: string;
  env?: Record<string, string | undefined>;
}

export interface ActionRun extends Exit {
  /** The checkout, as the run left it. */
  workspace: string;
  outputs: Record<string, string>;
  /** The content of `result-file`. */
  result: Result;
  /** Empty when over the limit, since the runner then drops it. */
  summary: string;
  /** Those that the runner would obey. */
  commands: WorkflowCommand[];
  /** The messages of the annotations. */
  errors: string[];
  warnings: string[];
  /** What it printed, less the commands. Masks are not applied, so that a leak shows. */
  log: string;
}

const MAX_SUMMARY_BYTES = 1024 * 1024;

function inputVariables(declared: Record<string, { default?: string }>, given: Record<string, string>): object {
  const unknown = Object.keys(given).filter((name) => !(name in declared));
  if (unknown.length > 0) throw new Error(`action.yml has no input ${unknown.join(", ")}`);
  return Object.fromEntries(
    Object.entries(declared).map(([name, input]) => [
      `INPUT_${name.toUpperCase()}`,
      given[name] ?? input.default ?? "",
    ]),
  );
}

function collect(exit: Exit, directory: string, workspace: string): ActionRun {
  const read = (name: string): string => readFileSync(join(directory, name), "utf8");
  const written = read("output").matchAll(/^(.+?)<<(.+)\n([\s\S]*?)\n\2$/gm);
  const outputs = Object.fromEntries([...written].map(([, name, , value]) => [name, value]));
  if (!outputs["result-file"]) throw new Error(`the Action set no result-file\n${exit.stdout}${exit.stderr}`);
  const { commands, log } = readLog(exit.stdout + exit.stderr);
  const messages = (kind: string): string[] =>
    commands.filter(({ name }) => name === kind).map(({ message }) => message);
  const summary = read("summary");
  return {
    ...exit,
    workspace,
    outputs,
    result: JSON.parse(readFileSync(outputs["result-file"], "utf8")),
    summary: Buffer.byteLength(summary) > MAX_SUMMARY_BYTES ? "" : summary,
    commands,
    errors: messages("error"),
    warnings: messages("warning"),
    log,
  };
}

/** Starts the built Action as the runner would, in a fresh shallow checkout. */
export function spawnAction(github: GitHub, event: WorkflowEvent, options: ActionOptions = {}): Running<ActionRun> {
  const { actionRoot = root, kubeconfig } = options;
  const manifest = parse(readFileSync(join(actionRoot, "action.yml"), "utf8"));
  const workspace = github.checkout(options.checkout ?? event.sha, options.history);
  const { directory } = scratchProject({ "event.json": JSON.stringify(event.payload), output: "", summary: "" });
  const token = github.token(event.readOnly ? { permissions: { contents: "read", "pull-requests": "read" } } : {});
  const inputs = {
    "github-token": token,
    ...(kubeconfig && { kubeconfig: readFileSync(kubeconfig, "utf8") }),
    ...options.inputs,
  };
  const env = {
    ...inputVariables(manifest.inputs, inputs),
    CI: "true",
    KUBECONFIG: devNull,
    RUNNER_TEMP: directory,
    GITHUB_ACTIONS: "true",
    GITHUB_API_URL: github.url,
    GITHUB_SERVER_URL: github.url,
    GITHUB_REPOSITORY: github.repository,
    GITHUB_REPOSITORY_ID: "1",
    GITHUB_WORKSPACE: workspace,
    GITHUB_WORKFLOW: "Fairlead",
    GITHUB_WORKFLOW_REF: `${github.repository}/.github/workflows/fairlead.yml@${event.ref}`,
    GITHUB_JOB: "fairlead",
    GITHUB_RUN_ID: "1",
    GITHUB_EVENT_NAME: event.name,
    GITHUB_EVENT_PATH: join(directory, "event.json"),
    GITHUB_REF: event.ref,
    GITHUB_SHA: event.sha,
    GITHUB_OUTPUT: join(directory, "output"),
    GITHUB_STEP_SUMMARY: join(directory, "summary"),
    ...options.env,
  };
  const running = start(tool("node"), [...shortRunFlags, join(actionRoot, manifest.runs.main)], {
    cwd: workspace,
    env,
  });
  return { ...running, done: running.done.then((exit) => collect(exit, directory, workspace)) };
}

/** Runs the built Action to its end. `npm test` builds it first; plain `vitest` does not. */
export function runAction(github: GitHub, event: WorkflowEvent, options?: ActionOptions): Promise<ActionRun> {
  return spawnAction(github, event, options).done;
}
