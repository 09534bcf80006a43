import { readFileSync } from "node:fs";
import { type RunRequest, run } from "@fairlead/core";
import type { Change } from "@fairlead/model";
import { type Command, type Event, parseId, type Result, type TargetResult } from "@fairlead/model";
import type { Untyped } from "./api.ts";
import { type CliExit, type CliOptions, fairlead } from "./cli.ts";
import type { Cluster } from "./cluster.ts";
import { sharedCluster } from "./control-plane.ts";
import { merged } from "./manifests.ts";
import { uniqueName } from "./names.ts";
import { type Files, type Scratch, scratchProject } from "./scratch.ts";

export interface ProjectOptions {
  /** Merged into `fairlead.yaml`, which has the target `main` and the step `all` over `k8s/`. */
  config?: object;
  files?: Files;
  /** Of the project and its namespace. Default: a unique one. */
  name?: string;
  cluster?: Cluster;
  /** A path. Default: the cluster's administrator. */
  kubeconfig?: string;
  /** Where it is written, such as a `scratchRepository()`. */
  scratch?: Scratch;
}

type Request = Partial<RunRequest>;

/** A project with one target in a namespace of its own. Commands run in this process, except through `cli`. */
export class Project {
  readonly name: string;
  readonly cluster: Cluster;
  readonly directory: string;
  readonly write: Scratch["write"];
  /** Of all runs so far in this process. */
  readonly events: Event[] = [];
  kubeconfig: string;

  constructor({ name = uniqueName(), cluster = sharedCluster(), kubeconfig, scratch }: ProjectOptions) {
    this.name = name;
    this.cluster = cluster;
    this.kubeconfig = kubeconfig ?? cluster.kubeconfig;
    ({ directory: this.directory, write: this.write } = scratch ?? scratchProject());
  }

  /** Rewrites `fairlead.yaml`: the defaults, with `config` merged in. */
  configure(config: object = {}): this {
    const { name } = this;
    const defaults = { name, targets: { main: { namespace: name } }, steps: [{ name: "all", manifests: "k8s" }] };
    this.write({ "fairlead.yaml": merged(defaults, config) });
    return this;
  }

  /** Replaces the objects of the step `all`. */
  set(...objects: object[]): this {
    this.write({ "k8s/all.yaml": objects });
    return this;
  }

  /** The whole result, for projects with several targets and for errors that belong to none. */
  runAll(command: Command, request: Request = {}): Promise<Result> {
    const kubeconfig = readFileSync(this.kubeconfig, "utf8");
    const onEvent = (event: Event): void => void this.events.push(event);
    return run({ command, directory: this.directory, kubeconfig, timeoutMs: 90_000, onEvent, ...request });
  }

  /** The first target's result, failed or not. Throws on errors that belong to no target. */
  async run(command: Command, request?: Request): Promise<TargetResult> {
    const { errors, targets } = await this.runAll(command, request);
    if (errors.length > 0 || !targets[0]) throw new Error(errors.map(({ message }) => message).join("\n"));
    return targets[0];
  }

  /** Like `run`, but throws if the target fails. */
  async must(command: Command, request?: Request): Promise<TargetResult> {
    const result = await this.run(command, request);
    if (result.status === "failed") throw new Error(result.errors.map(({ message }) => message).join("\n"));
    return result;
  }

  /** Throws if it fails. */
  plan(request?: Request): Promise<TargetResult> {
    return this.must("plan", request);
  }

  /** Throws if it fails. */
  apply(request?: Request): Promise<TargetResult> {
    return this.must("apply", request);
  }

  /** Runs the built CLI in the project's folder. */
  cli(args: string[], options?: CliOptions): Promise<CliExit> {
    return fairlead(args, { cwd: this.directory, kubeconfig: this.kubeconfig, ...options });
  }

  /** As the administrator, in the project's namespace. */
  kubectl(args: string[], input?: string | object): Promise<string> {
    return this.cluster.kubectl(["--namespace", this.name, ...args], input);
  }

  /** The API path of a namespaced object, which is in the project's namespace unless it names one. */
  pathOf({ apiVersion, kind, metadata: { name, namespace = this.name } }: Untyped): string {
    const plural = `${kind.toLowerCase().replace(/s$/, "se").replace(/cy$/, "cie")}s`;
    return `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}/namespaces/${namespace}/${plural}/${name}`;
  }

  /** The live counterpart of a namespaced manifest, or undefined. */
  live(object: object): Promise<Untyped> {
    return this.cluster.get(this.pathOf(object));
  }

  /** Changes a live object with a merge patch, as the field manager `manager`. */
  async patch(object: object, patch: object, manager = "kubectl-edit", subresource = ""): Promise<void> {
    const path = `${this.pathOf(object)}${subresource && `/${subresource}`}?fieldManager=${manager}`;
    const { status, body } = await this.cluster.api("PATCH", path, patch);
    if (status >= 300) throw new Error(`PATCH ${path} answered ${status}: ${body.message}`);
  }
}

/** `await project([configMap("a")]).apply()`. */
export function project(objects: object[] = [], options: ProjectOptions = {}): Project {
  const made = new Project(options).configure(options.config).set(...objects);
  made.write(options.files ?? {});
  return made;
}

/** Each change as `update Deployment/web`, sorted. */
export function actions({ changes }: Pick<TargetResult, "changes">): string[] {
  return changes.map(({ action, id }) => `${action} ${parseId(id).kind}/${parseId(id).name}`).sort();
}

/** The codes of a result's errors, sorted. */
export function codes({ errors }: Pick<TargetResult, "errors">): string[] {
  return errors.map(({ code }) => code).sort();
}

/** A plan's changes as its apply reports them. Only a plan predicts what controllers will do. */
export function asApplied(changes: Change[]): Change[] {
  return changes.map(({ prediction: _, ...change }) => change);
}
