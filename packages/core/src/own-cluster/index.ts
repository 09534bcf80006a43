import { type Job, type Settings, storedOutputs } from "@fairlead/engine";
import { type Cluster, type Clusters, NAMESPACE_TYPE } from "@fairlead/kube";
import { FairleadError, formatTarget, type Problem, problem, problemsOf, type Target } from "@fairlead/model";
import type { RunRequest } from "../request.ts";
import type { Eks } from "./eks.ts";
import { lacksContext } from "./rules.ts";

const FIELDS: (keyof Eks)[] = ["clusterName", "region", "endpoint", "certificateAuthority", "stsHost"];
const MISSING = problem("cluster-missing", "The target's cluster does not exist yet.");
/** These can mend a cluster that does not answer, by their Terraform changes. */
const MENDING = ["plan", "apply", "rollback"];

/** The clusters that targets create, as their Terraform states describe them. */
export class OwnClusters {
  readonly #kubeconfig: Clusters;
  readonly #request: RunRequest;
  readonly #found = new Map<string, { context?: string; outcome: Cluster | Problem }>();
  readonly #loans: { end(): void; ended: Promise<void> }[] = [];

  constructor(kubeconfig: Clusters, request: RunRequest) {
    this.#kubeconfig = kubeconfig;
    this.#request = request;
  }

  /** Reads the state anew. Until this is called, the cluster counts as missing. */
  async find(job: Job, settings: Settings): Promise<void> {
    const { target } = job;
    const outputs = await storedOutputs(job, target.createsCluster?.[0] as string, settings);
    const entries = FIELDS.map((field) => [field, outputs?.get(field)?.value]);
    const exists = entries.every(([, value]) => typeof value === "string");
    const cluster = exists ? await this.#connect(target, Object.fromEntries(entries), settings) : undefined;
    const silence = cluster && MENDING.includes(this.#request.command) ? await silenceOf(cluster, settings) : undefined;
    this.#found.set(formatTarget(target), { context: target.context, outcome: silence ?? cluster ?? MISSING });
  }

  /** Why the target's cluster cannot be used. Undefined if it can, or if the target creates none. */
  awaited(target: Target): Problem | undefined {
    const outcome = this.#outcomeOf(target);
    return outcome && "code" in outcome ? outcome : undefined;
  }

  /** Undefined where the kubeconfig is to be asked. */
  clusterOf(target: Target): Cluster | undefined {
    const outcome = this.#outcomeOf(target);
    if (outcome && "code" in outcome) throw new FairleadError(outcome);
    return outcome;
  }

  /** A step with a context of its own asks with that one in place of the target's. */
  #outcomeOf(target: Target): Cluster | Problem | undefined {
    if (!target.createsCluster) return undefined;
    const found = this.#found.get(formatTarget(target));
    if (!found) return MISSING;
    return found.context === target.context ? found.outcome : undefined;
  }

  async close(): Promise<void> {
    for (const { end } of this.#loans) end();
    await Promise.allSettled(this.#loans.splice(0).map(({ ended }) => ended));
  }

  /** A context may add a tunnel or a role. Its name proves nothing, but each cluster has an authority of its own. */
  async #connect({ context, client }: Target, eks: Eks, { masker }: Settings): Promise<Cluster> {
    const named = (): Cluster => this.#kubeconfig.connect(context, client);
    const authority = Buffer.from(eks.certificateAuthority, "base64").toString().trim();
    if (context !== undefined && !lacksContext(named) && this.#kubeconfig.authorityOf(context)?.includes(authority)) {
      return named();
    }
    const { withEks } = await import("./eks.ts");
    return new Promise((resolve, reject) => {
      const lend = (clusters: Clusters): Promise<void> =>
        new Promise((end) => {
          this.#loans.push({ end, ended });
          resolve(clusters.connect(undefined, client));
        });
      const ended: Promise<void> = withEks(eks, { allow: this.#request.allow, masker }, lend).catch(reject);
    });
  }
}

/** Any answer will do. A refusal is reported by whoever next meets it. */
async function silenceOf(cluster: Cluster, { signal }: Settings): Promise<Problem | undefined> {
  const [cause] = await cluster
    .get({ type: NAMESPACE_TYPE, name: "default" }, { metadataOnly: true, signal })
    .then(() => [], problemsOf);
  const remedy = "A run outside its VPC needs its address in aws.publicAccessCidrs.";
  return cause?.code === "cluster-unreachable" ? { ...cause, message: `${cause.message} ${remedy}` } : undefined;
}
