import { availableParallelism, devNull } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { fail, parseJson, requirePrivilege, type TerraformConfiguration } from "@fairlead/model";
import pLimit from "p-limit";
import { readPlan, type ShownPlan } from "./changes.ts";
import { ROOT_FILE, refuseCloudBlock } from "./cloud-block.ts";
import { InstalledProviders } from "./installed.ts";
import { failureOf, messagesIn, type Origin, tellsOfNoChanges } from "./messages.ts";
import type { TerraformHost } from "./runtime.ts";
import { State } from "./state.ts";
import type { Stored } from "./stored.ts";
import { type Outcome, Workdir } from "./workdir.ts";

/** The plug-in cache is not safe for two at once. */
const initLimit = pLimit(1);
/** A provider takes hundreds of megabytes. */
const planLimit = pLimit(availableParallelism() * 2);

/** Guesses from the text. One that is wrong costs time only, since the program then asks for `init`. */
const BACKEND_BLOCK = /\bbackend\s+"?\w+"?\s*\{|"backend"\s*:/;
const MODULE_BLOCK = /^\s*module\s|"module"\s*:/m;

const NO_CHANGES = 0;
const CHANGES = 2;

/** One step's root module, initialised in its working directory. */
export class Module {
  readonly workdir: Workdir;
  readonly origin: Origin;
  /** The type of the backend that the module names, if any. */
  ownBackend: string | undefined;
  isOpenTofu = false;
  /** An earlier run's providers were linked in its place. */
  skippedInit = false;
  readonly #host: TerraformHost;
  readonly #providers: InstalledProviders;
  readonly #needs: Record<"init" | "modules", boolean>;
  #initialised?: Promise<void>;

  constructor(step: string, configuration: TerraformConfiguration, host: TerraformHost, { alwaysInit = false } = {}) {
    // A stored configuration is run too, with no rendering before it.
    requirePrivilege(host.allow, "terraform");
    refuseCloudBlock(step, configuration);
    this.workdir = new Workdir(configuration, host);
    this.origin = { step, path: configuration.path };
    this.#host = host;
    this.#providers = new InstalledProviders(configuration, this.workdir);
    const texts = Object.entries(configuration.files).flatMap(([name, text]) =>
      ROOT_FILE.test(name) ? `${text}` : [],
    );
    const mayHave = (block: RegExp): boolean => texts.some((text) => block.test(text));
    this.#needs = { init: alwaysInit || mayHave(BACKEND_BLOCK), modules: mayHave(MODULE_BLOCK) };
  }

  /** Throws if the program fails. */
  async must(args: string[], signal: AbortSignal): Promise<string> {
    const outcome = await this.workdir.run(args, signal);
    signal.throwIfAborted();
    if (outcome.code !== 0) throw this.failure(outcome);
    return outcome.stdout;
  }

  failure(outcome: Outcome): Error {
    return failureOf(this.workdir.program, outcome, this.origin);
  }

  /** Needs no stored state, so it may run while that is read. */
  initialise(signal: AbortSignal): Promise<void> {
    this.#initialised ??= this.#install(signal);
    return this.#initialised;
  }

  async #install(signal: AbortSignal): Promise<void> {
    this.skippedInit = !this.#needs.init && this.#providers.relink();
    if (!this.skippedInit) {
      await this.#init([], signal);
      this.#providers.note();
    } else if (this.#needs.modules) await this.must(["get"], signal);
  }

  #init(flags: string[], signal: AbortSignal): Promise<string> {
    return initLimit(() => this.must(["init", "-json", this.#varFile, ...flags], signal));
  }

  /** `state` is used unless the module has a backend. Returns the state that the program will work from. */
  async open(stored: Stored, state: State, hasResources: boolean, signal: AbortSignal): Promise<State> {
    const { workdir, origin } = this;
    await this.initialise(signal);
    const { backend } = parseJson<{ backend?: { type: string; config: { path?: string | null } } }>(
      workdir.read("backend"),
    );
    this.ownBackend = backend?.type;
    if (!backend !== !stored.ownBackend && (backend ? state.instances.length > 0 : hasResources)) {
      const change = backend ? "now has a backend of its own" : "no longer has a backend of its own";
      const remedy = "Undo that, or adopt the resources in a step of another name with importedResources.";
      fail("terraform-backend", `The step ${origin.step} ${change}, which lacks its state. ${remedy}`);
    }
    if (!backend) {
      // Each target has a state of its own, and a named workspace would keep it in another file.
      workdir.env.TF_WORKSPACE = undefined;
      workdir.write("state", state.text ?? "");
      const readable = state.isEncrypted ? await this.readState(signal) : state;
      // To destroy a resource takes its provider, which the configuration may no longer name.
      if (!readable.providers.every((source) => this.#providers.has(source))) {
        this.#providers.restoreLockFile();
        await this.#init([], signal);
      }
      return readable;
    }
    const path = backend.config.path ?? "terraform.tfstate";
    if (backend.type === "local" && !isAbsolute(path)) {
      const inCheckout = (name: string): string => resolve(this.#host.root, origin.path, name);
      const workspaces = `-backend-config=workspace_dir=${inCheckout("terraform.tfstate.d")}`;
      await this.#init(["-reconfigure", `-backend-config=path=${inCheckout(path)}`, workspaces], signal);
    }
    return this.readState(signal);
  }

  async readState(signal: AbortSignal): Promise<State> {
    const local = State.ifWhole(this.workdir.read("state")) ?? new State(undefined);
    return this.ownBackend || local.isEncrypted ? new State(await this.must(["state", "pull"], signal)) : local;
  }

  /** Saves a plan, in place of any earlier one. `shown` is absent if it is empty or failed. Takes no lock. */
  plan(flags: string[], signal: AbortSignal): Promise<{ outcome: Outcome; failed: boolean; shown?: ShownPlan }> {
    const saved = this.workdir.paths.plan;
    return planLimit(async () => {
      const args = ["plan", "-json", "-lock=false", "-detailed-exitcode", `-out=${saved}`, this.#varFile, ...flags];
      const outcome = await this.workdir.run(args, signal);
      signal.throwIfAborted();
      this.isOpenTofu = messagesIn(outcome.stdout).some(({ tofu }) => tofu);
      if (outcome.code !== CHANGES && outcome.code !== NO_CHANGES) return { outcome, failed: true };
      // A wrapper around the program may turn the one exit code into the other.
      if (outcome.code === NO_CHANGES && tellsOfNoChanges(outcome)) return { outcome, failed: false };
      const shown = await this.#providers.withoutChecking(() => this.must(["show", "-json", saved], signal));
      return { outcome, failed: false, shown: readPlan(shown, this.origin.step) };
    });
  }

  /** For commands that write the state, which would first copy it in clear. */
  get noBackup(): string[] {
    return this.ownBackend ? [] : [`-backup=${devNull}`];
  }

  get #varFile(): string {
    return `-var-file=${this.workdir.paths.variables}`;
  }
}
