import { type Address, type ApiType, type Cluster, type KubeObject, unlessForbidden } from "@fairlead/kube";
import { compileCel, groupOf, memo, problemsOf } from "@fairlead/model";
import { type Item, selects } from "../item.ts";
import { CUSTOM_TIER, tierOf } from "../kinds.ts";
import { listAt } from "../visible.ts";
import {
  builtInHealth,
  failed,
  type Health,
  hasRule,
  isStale,
  NOT_OBSERVED,
  pod,
  progressing,
  READY,
} from "./rules.ts";

export type Judge = (object: KubeObject) => Health;

const CRD_TYPE: ApiType = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
};

/** True or false, or else the health that a failure to evaluate amounts to. */
async function compileTest(source: string): Promise<(object: KubeObject) => boolean | Health> {
  const evaluate = await compileCel(source);
  return (object) => {
    try {
      const verdict = evaluate({ object });
      return typeof verdict === "boolean" ? verdict : failed(`the healthPolicy \`${source}\` must give true or false`);
    } catch (error) {
      const message = `healthPolicy \`${source}\`: ${problemsOf(error)[0]?.message}`;
      // A status field appears only once a controller writes it. Every other failure is the expression's own.
      return /no such key|out of bounds/i.test(message) ? progressing(message) : failed(message);
    }
  };
}

async function policyJudge(policy: { ready: string; failed?: string }): Promise<Judge> {
  const [isReady, hasFailed] = await Promise.all([compileTest(policy.ready), compileTest(policy.failed ?? "false")]);
  return (object) => {
    if (isStale(object)) return NOT_OBSERVED;
    const failure = hasFailed(object);
    if (failure === true) return failed(`the healthPolicy \`${policy.failed}\` holds`);
    if (failure !== false && failure.state === "failed") return failure;
    const ready = isReady(object);
    if (typeof ready !== "boolean") return ready;
    return ready ? READY : progressing(`the healthPolicy \`${policy.ready}\` does not hold`);
  };
}

/** Chooses how each resource's health is judged. */
export class Judges {
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;
  readonly #expectsReady = new Map<string, Promise<boolean>>();

  constructor(cluster: Cluster, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** Undefined for a resource that is healthy by existing. */
  async for({ object, step, hook }: Item, { type }: Address): Promise<Judge | undefined> {
    const policy = step.options.healthPolicy?.find((rule) => selects(rule, object));
    if (policy) return policyJudge(policy);
    if (hook && object.kind === "Pod") return (live) => pod(live, true);
    if (!hasRule(object)) return undefined;
    const expectsReady = tierOf(object) === CUSTOM_TIER && (await this.#advertisesReady(type));
    return (live) => builtInHealth(live, expectsReady);
  }

  /** A new custom resource has no status whether or not one will come. A Ready column in its CRD says that it will. */
  #advertisesReady({ apiVersion, plural }: ApiType): Promise<boolean> {
    const name = `${plural}.${groupOf(apiVersion)}`;
    return memo(this.#expectsReady, name, async () => {
      const reading = this.#cluster.get({ type: CRD_TYPE, name }, { signal: this.#signal });
      return listAt(await reading.catch(unlessForbidden(undefined)), ["spec", "versions"])
        .flatMap((version) => listAt(version, ["additionalPrinterColumns"]))
        .some(({ jsonPath }) => /\.status\.conditions\[.*["']Ready["']/.test(String(jsonPath)));
    });
  }
}
