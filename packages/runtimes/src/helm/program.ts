import type { Cluster } from "@fairlead/kube";
import {
  type ApplyContext,
  type ClientSettings,
  fail,
  type HelmLocation,
  helmProgramOptions,
  helmReason,
  once,
  type ProgramOptions,
  readHelmMajor,
  runProgram,
} from "@fairlead/model";

const FENCE_CHECK_MS = 100;
/** Helm's own limits are far lower, and it sends one request at a time anyway. */
const DEFAULT_QPS = 1000;
const DEFAULT_BURST = 120;
const DEFAULT_TIMEOUT_SECONDS = 300;

export function timeoutSeconds(seconds: number | undefined, { deadline }: ApplyContext): number {
  const left = deadline && Math.max(1, Math.ceil((deadline - performance.now()) / 1000));
  return seconds ?? left ?? DEFAULT_TIMEOUT_SECONDS;
}

export function timeoutFlag(seconds: number | undefined, context: ApplyContext): string {
  return `--timeout=${timeoutSeconds(seconds, context)}s`;
}

/** The installed Helm, pointed at one cluster. */
export class Helm {
  readonly major: () => Promise<number>;
  readonly #cluster: Cluster;
  readonly #limits: string[];

  constructor(cluster: Cluster, { qps = DEFAULT_QPS, burst = DEFAULT_BURST }: ClientSettings, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#limits = [`--qps=${qps}`, `--burst-limit=${burst}`];
    this.major = once(() => readHelmMajor((args) => runProgram("helm", args, helmProgramOptions({ signal }))));
  }

  /** Helm knows nothing of the lock, so it is killed when that lapses, the run stops, or this process dies. */
  async write(
    [verb = "", ...args]: string[],
    { name, namespace, kind }: HelmLocation,
    { fence, signal }: ApplyContext,
    { env, input, tether = {} }: Pick<ProgramOptions, "env" | "input" | "tether"> = {},
  ): Promise<void> {
    await Promise.all([this.major(), fence.confirm()]);
    const lapse = new AbortController();
    const timer = setInterval(() => {
      try {
        fence.check();
      } catch (error) {
        lapse.abort(error);
      }
    }, FENCE_CHECK_MS);
    const run = (kubeconfig: string): Promise<string> => {
      const settings = { ...env, KUBECONFIG: kubeconfig, HELM_DRIVER: kind.toLowerCase() };
      const options = { env: settings, input, tether, signal: AbortSignal.any([signal, lapse.signal]) };
      return runProgram(
        "helm",
        [verb, `--namespace=${namespace}`, ...this.#limits, ...args],
        helmProgramOptions(options),
      );
    };
    await this.#cluster.capabilities
      .withKubeconfig(run)
      .catch((error) => fail("helm-failed", `helm ${verb} of the release ${name} failed: ${helmReason(error)}`))
      .finally(() => clearInterval(timer));
  }
}
