import type { Address, Cluster, FollowOptions, KubeObject } from "@fairlead/kube";
import { memo } from "@fairlead/model";

interface Collection {
  objects: Map<string, KubeObject>;
  /** The last state of each object that was deleted while it was watched. */
  departed: Map<string, KubeObject>;
  listeners: Map<string, Set<(object: KubeObject | undefined) => void>>;
  synced: Promise<void>;
  /** Rejects if the watch fails for good. */
  broken: Promise<never>;
}

/** One watch for each collection, however many of its objects are awaited. */
export class Watcher {
  readonly #cluster: Cluster;
  readonly #stop = new AbortController();
  readonly #collections = new Map<string, Collection>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** The collection's objects by name, kept current until `close`. */
  async objects(address: Address, labelSelector?: string): Promise<Map<string, KubeObject>> {
    const collection = this.#follow(address, labelSelector);
    await Promise.race([collection.synced, collection.broken]);
    return collection.objects;
  }

  /** Calls `listener` with the object now and on each change, with undefined while it is absent. Never resolves. */
  async listen(
    address: Address,
    labelSelector: string,
    listener: (object: KubeObject | undefined) => void,
  ): Promise<never> {
    const { listeners, departed, broken } = this.#follow(address, labelSelector);
    const name = address.name as string;
    const objects = await this.objects(address, labelSelector);
    memo(listeners, name, () => new Set()).add(listener);
    if (!objects.has(name) && departed.has(name)) listener(departed.get(name));
    listener(objects.get(name));
    return broken;
  }

  /** Passes on every change to a collection until `close`, and keeps nothing. */
  stream(address: Address, options: Omit<FollowOptions, "signal">): Promise<void> {
    return this.#cluster.follow(address, { ...options, signal: this.#stop.signal });
  }

  close(): void {
    this.#stop.abort();
  }

  #follow({ type, namespace }: Address, labelSelector?: string): Collection {
    return memo(this.#collections, `${type.apiVersion}:${type.kind}:${namespace}:${labelSelector}`, () => {
      const objects: Collection["objects"] = new Map();
      const departed: Collection["departed"] = new Map();
      const listeners: Collection["listeners"] = new Map();
      const onChange = (change: string, object: KubeObject): void => {
        const { name } = object.metadata;
        objects.set(name, object);
        // A Job that is cleaned up as it ends tells its outcome only in this last state.
        for (const listener of listeners.get(name) ?? []) listener(object);
        if (change !== "DELETED") return;
        objects.delete(name);
        departed.set(name, object);
        for (const listener of listeners.get(name) ?? []) listener(undefined);
      };
      let onSynced = (): void => {};
      const synced = new Promise<void>((resolve) => {
        onSynced = resolve;
      });
      const following = this.stream({ type, namespace }, { labelSelector, onChange, onSynced });
      const broken = following.then(() => new Promise<never>(() => {}));
      broken.catch(() => {});
      return { objects, departed, listeners, synced, broken };
    });
  }
}
