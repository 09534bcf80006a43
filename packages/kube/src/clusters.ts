import { type ClientSettings, memo } from "@fairlead/model";
import { Client } from "./client.ts";
import { Cluster } from "./cluster.ts";
import { selectContext } from "./context.ts";
import { readPem } from "./credentials/credential.ts";
import { Discovery } from "./discovery.ts";
import { type Kubeconfig, loadKubeconfig } from "./kubeconfig.ts";

const DEFAULT_TIMEOUT_SECONDS = 32;

/** The clusters of one kubeconfig. Contexts with one server and identity share connections, limit and discovery. */
export class Clusters {
  readonly #content: string | undefined;
  readonly #shared = new Map<string, { client: Client; discovery: Discovery }>();
  readonly #clusters = new Map<string, Cluster>();
  #config?: Kubeconfig;

  /** Without `kubeconfigContent`, the kubeconfig is found as kubectl finds it. */
  constructor(kubeconfigContent?: string) {
    this.#content = kubeconfigContent;
  }

  /** Sends nothing. Throws if the kubeconfig lacks the context. */
  connect(contextName: string | undefined, settings: ClientSettings): Cluster {
    const { qps, burst, concurrency, timeout = DEFAULT_TIMEOUT_SECONDS } = settings;
    const key = JSON.stringify([contextName, qps, burst, concurrency, timeout]);
    return memo(this.#clusters, key, () => {
      this.#config ??= loadKubeconfig(this.#content);
      const context = selectContext(this.#config, contextName);
      const { client, discovery } = memo(this.#shared, context.key, () => {
        const client = new Client(context);
        return { client, discovery: new Discovery(client, timeout * 1000) };
      });
      client.limit.adopt(settings);
      return new Cluster(context, client, discovery, timeout * 1000);
    });
  }

  /** The PEM that the context trusts its server by. */
  authorityOf(contextName: string): string | undefined {
    this.#config ??= loadKubeconfig(this.#content);
    const context = selectContext(this.#config, contextName);
    return readPem(context, context.cluster.caData, context.cluster.caFile);
  }

  /** Calls still under way reject. */
  close(reason?: unknown): void {
    for (const { client } of this.#shared.values()) client.close(reason);
    this.#shared.clear();
    this.#clusters.clear();
  }
}
