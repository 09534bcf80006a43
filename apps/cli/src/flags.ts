import type { RunRequest } from "@fairlead/core";
import { COMMANDS, type Command, fail } from "@fairlead/model";
import { CommanderError, Option, Command as Program } from "commander";
import manifest from "../../../package.json" with { type: "json" };

export interface Flags {
  directory: string;
  target?: string;
  json?: boolean;
  html?: string;
  mermaid?: boolean;
  arg?: string[];
  image?: string[];
  yes?: boolean;
  wait?: boolean;
  timeout?: string;
  allowDelete?: boolean;
  revision?: string;
  lockTtl?: string;
  full?: boolean;
  offline?: boolean;
  base?: string;
  from?: string;
  detailedExitCode?: boolean;
  fixedImagesFile?: string;
  updateImages?: boolean;
  registrySecret?: string[];
  deployMode?: RunRequest["deployMode"];
  promote?: string;
  expect?: string;
  includeTag?: string[];
  excludeTag?: string[];
  includeDeploymentDir?: string[];
  excludeDeploymentDir?: string[];
  affectedSince?: string;
  maxParallel?: string;
  repository?: string;
  preview?: string;
  dryRun?: boolean;
  forceApply?: boolean;
  replaceOnError?: boolean;
  forceReplaceOnError?: boolean;
  abortOnError?: boolean;
  prune?: boolean;
  rbac?: boolean;
  object?: string;
  namespace?: string;
  desiredSpec?: string;
  stateEvaluationExpression?: string;
  next?: boolean;
  locale?: string;
}

export interface Invocation {
  command: Command;
  flags: Flags;
}

export interface InitInvocation {
  command: "init";
  flags: Flags;
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const list = (flag: string, description: string) => (): Option =>
  new Option(flag, `${description} (repeatable)`).argParser(repeated);

const OPTIONS = {
  arg: () => new Option("--arg <name=value>", "set an arg; the value is read as YAML (repeatable)").argParser(repeated),
  image: () =>
    new Option("--image <name=ref>", "use ref for the image name, given without its tag (repeatable)").argParser(
      repeated,
    ),
  yes: () => new Option("-y, --yes", "write without asking"),
  wait: () => new Option("--no-wait", "wait for neither readiness nor hooks"),
  timeout: () =>
    new Option(
      "--timeout <duration>",
      "how long a target may wait for its lock, and for health (default: 5m); ends a command that only reads",
    ),
  allowDelete: () => new Option("--allow-delete", "approve replacements, mass deletions and deletions that take data"),
  revision: () => new Option("--revision <number>", "the release to restore (default: the previous succeeded one)"),
  lockTtl: () => new Option("--lock-ttl <duration>", "how long the lock outlives a killed run (default: 60s)"),
  full: () => new Option("--full", "dry-run every resource, even those known to be unchanged"),
  offline: () => new Option("--offline", "ask no cluster"),
  from: () => new Option("--from <backend>", "the old backend as YAML (default: the one that the cluster knows of)"),
  base: () =>
    new Option("--base <git-ref>", "the commit in which to find removed targets; with --offline, to compare with"),
  html: () => new Option("--html <file>", "also write the whole report as one self-contained page"),
  mermaid: () => new Option("--mermaid", "print a Mermaid flowchart").conflicts("json"),
  exitCode: () => new Option("--detailed-exit-code", "exit with 2 if something would be, or was, written"),
  fixedImagesFile: () => new Option("--fixed-images-file <file>", "image overrides with selectors, as a list `images`"),
  updateImages: () => new Option("--update-images", "give each image that has a versionFilter its newest tag"),
  registrySecret: list("--registry-secret <name>", "a Secret with a login for --update-images"),
  deployMode: () =>
    new Option("--deploy-mode <mode>", "poke-images changes only images").choices(["full-deploy", "poke-images"]),
  promote: () => new Option("--promote <result-file>", "use the commit and images of an apply's --json result"),
  expect: () => new Option("--expect <result-file>", "refuse any change that a plan's --json result does not show"),
  includeTag: list("--include-tag <tag>", "only steps with this tag or name"),
  excludeTag: list("--exclude-tag <tag>", "no steps with this tag or name"),
  includeDeploymentDir: list("--include-deployment-dir <folder>", "only steps at or below this folder of the project"),
  excludeDeploymentDir: list("--exclude-deployment-dir <folder>", "no steps at or below this folder of the project"),
  affectedSince: () => new Option("--affected-since <git-ref>", "skip targets that the changes since then leave alone"),
  maxParallel: () => new Option("--max-parallel <number>", "how many targets are written to at once (default: 64)"),
  repository: () => new Option("--repository <id>", "a lasting name for this repository; refuses targets of another"),
  preview: () => new Option("--preview <number>", "work on the previews of this pull request, not on the targets"),
  dryRun: () => new Option("--dry-run", "plan, and write nothing"),
  forceApply: () => new Option("--force-apply", "take fields that a controller holds"),
  replaceOnError: () => new Option("--replace-on-error", "send the whole object when the server refuses an apply"),
  forceReplaceOnError: () => new Option("--force-replace-on-error", "delete and recreate what cannot be updated"),
  abortOnError: () => new Option("--abort-on-error", "stop all writes at the first one that fails"),
  prune: () => new Option("--no-prune", "leave resources that left the spec in the cluster"),
  tracedRevision: () => new Option("--revision <number>", "the release whose trace is shown (default: the last)"),
  namespace: () => new Option("-n, --namespace <name>", "where the object is (default: the target's namespace)"),
  desiredSpec: () => new Option("--desired-spec <file>", "merge this partial spec into the object, as a dry-run"),
  expression: () => new Option("--state-evaluation-expression <cel>", "follow until this holds, not until it is ready"),
  next: () => new Option("--next", "if the object is at rest, wait for its next cycle"),
  locale: () => new Option("--locale <tag>", "describe changes in this language: en or zh-CN"),
} satisfies Record<string, () => Option>;

type OptionName = keyof typeof OPTIONS;
const RENDERING: OptionName[] = [
  "arg",
  "image",
  "fixedImagesFile",
  "updateImages",
  "registrySecret",
  "includeTag",
  "excludeTag",
  "includeDeploymentDir",
  "excludeDeploymentDir",
];
const PLANNING: OptionName[] = [
  ...RENDERING,
  "deployMode",
  "promote",
  "forceApply",
  "replaceOnError",
  "forceReplaceOnError",
  "prune",
];
const RELEASING: OptionName[] = ["allowDelete", "exitCode", "maxParallel", "dryRun", "abortOnError", "html"];
/** These hold for any command, if only because it never asks, waits or locks. A script can pass them to all. */
const SHARED: OptionName[] = ["yes", "wait", "timeout", "lockTtl", "repository", "preview"];

const USAGE: Record<Command, [summary: string, options: OptionName[]]> = {
  render: ["print the rendered resources, with secrets masked", [...RENDERING, "offline"]],
  plan: [
    "show what an apply would do",
    [...PLANNING, "affectedSince", "allowDelete", "full", "offline", "base", "exitCode", "html"],
  ],
  apply: [
    "make the clusters match the projects, as a new release",
    [...PLANNING, ...RELEASING, "expect", "full", "base"],
  ],
  rollback: ["restore an earlier release, and hold the target there", ["revision", ...RELEASING, "full"]],
  resume: ["lift a rollback's hold, or else a canary's pause or bad mark, so that applies run again", []],
  pause: ["keep a canary at its present step", []],
  promote: ["take a canary through its remaining steps, with no more intervals or queries", []],
  abort: ["restore a canary's traffic, and mark its release bad", []],
  destroy: ["delete what the targets own; with --base, only of removed targets", [...RELEASING, "base"]],
  releases: ["list the stored releases", []],
  validate: ["report the health of the last release's resources", []],
  drift: ["show what changed in the clusters since the last release, and who changed it", ["full", "exitCode", "html"]],
  trace: [
    "show what the cluster did during the last release, or follow a live object",
    ["tracedRevision", "namespace", "desiredSpec", "expression", "next", "locale", "html"],
  ],
  graph: ["show the resources, what each needs, and their status", [...RENDERING, "offline", "mermaid"]],
  unlock: ["break a lock now instead of letting it expire", []],
  migrate: ["move the releases from an earlier backend into the configured one", ["from"]],
};

const EXAMPLES = `
Examples:
  fairlead plan --target staging
  fairlead apply -C deploy --target 'prod-.*' --image registry.example/web=registry.example/web:1.4.2
  fairlead rollback --target prod-eu --revision 12

Exit codes: 0 success, 1 failure, 2 changes (with --detailed-exit-code).
The kubeconfig is found as kubectl finds it.`;

/** Undefined when all that was asked for is help or the version, which has been printed. */
export function parseCommandLine(argv: string[]): Invocation | InitInvocation | undefined {
  let invocation: Invocation | InitInvocation | undefined;
  const program = new Program("fairlead")
    .description("Show exactly what a merge will do to every Kubernetes cluster, then do exactly that.")
    .version(manifest.version)
    .option("-C, --directory <folder>", "work on every project at or below this folder", ".")
    .option("-t, --target <regex>", "only targets whose whole name matches (default: all)")
    .option("--json", "print one JSON document")
    .addHelpText("after", EXAMPLES)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  for (const name of SHARED) program.addOption(OPTIONS[name]());
  for (const command of COMMANDS) {
    const [summary, options] = USAGE[command];
    const subcommand = program.command(command).description(summary);
    // Building every command's options would slow each start.
    for (const name of argv.includes(command) ? options : []) subcommand.addOption(OPTIONS[name]());
    if (command === "trace") subcommand.argument("[KIND/NAME]", "a live object, such as deployment/web");
    subcommand.action(() => {
      invocation = { command, flags: { ...subcommand.optsWithGlobals<Flags>(), object: subcommand.args[0] } };
    });
  }
  const init = program
    .command("init")
    .description("write a fairlead.yaml and workflows for this repository; never overwrites")
    .option("--rbac", "instead, print a deploy role and a plan-only identity")
    .action(() => {
      invocation = { command: "init", flags: init.optsWithGlobals<Flags>() };
    });
  try {
    program.parse(argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
    if (error.exitCode !== 0) fail("usage", `${message}\nSee fairlead --help.`);
  }
  return invocation;
}
