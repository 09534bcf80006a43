import { type Binding, type Job, laneRuntime, readOwnHistory, type Settings } from "@fairlead/engine";
import { type Cluster, Clusters } from "@fairlead/kube";
import {
  FairleadError,
  formatTarget,
  headCommit,
  type Lane,
  Masker,
  memo,
  problem,
  type Runtime,
  repositoryRoot,
  type Target,
  WRITING_COMMANDS,
} from "@fairlead/model";
import { Renderer } from "@fairlead/render";
import { helmRuntime, kubernetesRuntime, terraformRuntime } from "@fairlead/runtimes";
import { OwnClusters } from "./own-cluster/index.ts";
import { requireOutside } from "./own-cluster/rules.ts";
import { policiesOf } from "./policies.ts";
import type { RunRequest } from "./request.ts";
import { stepOptionsOf } from "./request-rules.ts";
import { sealKeyOf } from "./seal-key.ts";
import { Stores } from "./stores.ts";

const DEFAULT_TIMEOUT_MS = 5 * 60_000;
const DEFAULT_LOCK_TTL_MS = 60_000;
/** They must work while the releases, and so the state, cannot be read. */
const BACKEND_COMMANDS = ["unlock", "migrate"];

/** Whatever the caller aborts with, the engine sees a failure that it can report. */
function cancellation({ signal, command, timeoutMs }: RunRequest): AbortSignal {
  const controller = new AbortController();
  const cancel = (): void =>
    controller.abort(new FairleadError(problem("cancelled", "The run was cancelled. The next one finishes the job.")));
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel, { once: true });
  if (timeoutMs !== undefined && !WRITING_COMMANDS.includes(command)) {
    const late = problem("timeout", `${command} did not finish within the timeout. Raise it, or leave it out.`);
    setTimeout(() => controller.abort(new FairleadError(late)), timeoutMs).unref();
  }
  return controller.signal;
}

/** Wires the packages together for one run. */
export class Session {
  readonly request: RunRequest;
  readonly settings: Settings;
  readonly renderer: Renderer;
  readonly #clusters: Clusters;
  readonly #ownClusters: OwnClusters;
  readonly #cleanUps: (() => void)[] = [];
  readonly #stores: Stores;
  readonly #results = new Map<string, unknown>();

  constructor(request: RunRequest) {
    const { allowDelete = false, args, untrusted, superseded, review } = request;
    const masker = new Masker();
    const signal = cancellation(request);
    this.request = request;
    this.#clusters = new Clusters(request.kubeconfig);
    // Reads that targets share, such as discovery, take no signal. A write still has its failure to record.
    if (!WRITING_COMMANDS.includes(request.command)) {
      signal.addEventListener("abort", () => this.#clusters.close(signal.reason));
    }
    this.#ownClusters = new OwnClusters(this.#clusters, request);
    this.#stores = new Stores(request, masker, signal);
    this.renderer = new Renderer({
      args,
      untrusted,
      allow: request.allow,
      signal,
      onSecret: (value) => masker.add(value),
      capabilitiesOf: (target) => this.clusterOf(target).capabilities,
    });
    this.settings = {
      wait: request.wait ?? true,
      timeoutMs: request.timeoutMs ?? DEFAULT_TIMEOUT_MS,
      lockTtlMs: request.lockTtlMs ?? DEFAULT_LOCK_TTL_MS,
      full: request.full ?? false,
      revision: request.revision,
      commit: request.commit ? Promise.resolve(request.commit) : headCommit(repositoryRoot(request.directory)),
      // A preview holds nothing outside its own namespace, and is there to be thrown away.
      approves: (target, id) =>
        (request.preview !== undefined && request.command === "destroy") ||
        (typeof allowDelete === "function" ? allowDelete(target, id) : allowDelete),
      stepOptions: stepOptionsOf(request),
      repository: request.repository,
      masker,
      signal,
      emit: (event) => request.onEvent?.(event),
      judge: policiesOf(request, masker),
      superseded,
      review,
    };
  }

  /** Throws if the kubeconfig lacks the context, or the cluster that the target creates is not there. */
  clusterOf(target: Target): Cluster {
    return this.#ownClusters.clusterOf(target) ?? this.#clusters.connect(target.context, target.client);
  }

  /** Looks for the cluster that the target creates, if it creates one. */
  async findCluster(target: Target): Promise<void> {
    if (!target.createsCluster || BACKEND_COMMANDS.includes(this.request.command)) return;
    await this.#ownClusters.find(this.open(target), this.settings);
  }

  /** Whether it creates its cluster, and that is not there or does not answer. */
  awaitsCluster(target: Target): boolean {
    return this.#ownClusters.awaited(target) !== undefined;
  }

  runtimeOf(target: Target): Runtime {
    return laneRuntime({
      runtimeOf: (lane) => this.#laneRuntime(target, lane),
      clusterOf: (lane) => this.#serverOf(target, lane),
    });
  }

  #laneRuntime(target: Target, { type, context = target.context }: Lane): Runtime {
    if (type !== "Terraform")
      return (type === "Helm" ? helmRuntime : kubernetesRuntime)(
        () => this.clusterOf({ ...target, context }),
        this.request.allow,
      );
    return terraformRuntime({
      backend: () => this.#stores.backendsOf(target, () => this.clusterOf(target)).backendOf(target),
      root: repositoryRoot(this.request.directory),
      untrusted: this.request.untrusted === true,
      allow: this.request.allow,
      onClose: (cleanUp) => this.#cleanUps.push(cleanUp),
    });
  }

  #serverOf(target: Target, { type, context = target.context }: Lane): string | undefined {
    if (type === "Terraform") return undefined;
    if (context === target.context && this.awaitsCluster(target)) return `the cluster of ${formatTarget(target)}`;
    return this.clusterOf({ ...target, context }).server;
  }

  /** Does `work` once a run for equal keys. */
  once<T>(key: unknown[], work: () => T): T {
    return memo(this.#results, JSON.stringify(key), work) as T;
  }

  bind(target: Target): Binding {
    const cluster = (): Cluster => this.#clusters.connect(target.context, target.client);
    // Listing releases that are kept outside the cluster may need none. All else fails now if there is none.
    const standalone = this.request.command === "releases" && target.backend.type !== "kubernetes";
    const outsideKey = target.createsCluster && requireOutside(target);
    if (!standalone && !outsideKey) cluster();
    const { signal } = this.settings;
    return {
      sealKey: async () =>
        outsideKey ??
        this.once(["seal", target.context, target.namespace], () => sealKeyOf(cluster(), target.namespace, signal)),
      target,
      awaitsCluster: this.#ownClusters.awaited(target),
      clusterOf: (lane) => (standalone ? undefined : this.#serverOf(target, lane)),
      runtime: this.runtimeOf(target),
      sources: {
        resolvers: { ref: this.#stores.resolverOf(target) },
        rerender: (recipe, values) => this.renderer.rerender(recipe, values, target),
      },
      ...this.#stores.backendsOf(target, cluster),
    };
  }

  /** Starts reading the target's history, so that the answer can arrive while it is rendered. */
  open(target: Target): Job {
    const binding = this.bind(target);
    const history = readOwnHistory(binding);
    // Whoever needs it reports its failure.
    history.catch(() => {});
    return { ...binding, history };
  }

  async close(): Promise<void> {
    this.#clusters.close();
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    await this.#ownClusters.close();
  }
}
