import { StringDecoder } from "node:string_decoder";
import { ApiError, isExpired, type Status } from "./api-error.ts";
import type { Client } from "./client.ts";
import { collectionPath, withQuery } from "./paths.ts";
import { Backoff, patienceWithAnswer, pause } from "./retry.ts";
import type { Address, ChangeType, FollowOptions, KubeList, KubeObject, ListOptions } from "./types.ts";

type WatchEvent = { type: ChangeType | "BOOKMARK"; object: KubeObject } | { type: "ERROR"; object: Status };

/** A watch that ends sooner than this is followed by a wait, so that a server that drops each is not hammered. */
const HEALTHY_MS = 1000;

function keyOf({ metadata }: KubeObject): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** Keeps a listener in step with a collection: a list, then watches that resume where the last one ended. */
export class Follower {
  readonly #client: Client;
  readonly #address: Address;
  readonly #options: FollowOptions;
  readonly #timeoutMs: number;
  readonly #known = new Map<string, KubeObject>();
  #resourceVersion?: string;
  #ignoredUpTo = -1;

  constructor(client: Client, address: Address, options: FollowOptions, timeoutMs: number) {
    this.#client = client;
    this.#address = address;
    this.#timeoutMs = options.timeoutMs ?? timeoutMs;
    const fieldSelector = [options.fieldSelector, address.name && `metadata.name=${address.name}`]
      .filter(Boolean)
      .join();
    this.#options = { ...options, fieldSelector, urgent: true, timeoutMs: undefined };
  }

  async run(list: (options: ListOptions) => Promise<KubeList>): Promise<void> {
    const { signal, changesOnly } = this.#options;
    try {
      // A list of a name that nothing has costs one look-up, and still tells where a watch may start.
      this.#catchUp(await list(changesOnly ? { ...this.#options, fieldSelector: "metadata.name=-" } : this.#options));
      if (changesOnly) this.#ignoredUpTo = Number(this.#resourceVersion);
      if (!signal.aborted) this.#options.onSynced?.();
      for (let backoff = new Backoff(); ; ) {
        const started = performance.now();
        const from = this.#resourceVersion;
        const error = await this.#watch();
        const progressed = from !== this.#resourceVersion;
        if (progressed || performance.now() - started > HEALTHY_MS) backoff = new Backoff();
        else await pause(backoff.next(Infinity) ?? 0, signal);
        if (error) this.#catchUp(await list(this.#options));
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  #report(type: ChangeType, object: KubeObject): void {
    if (type === "DELETED") this.#known.delete(keyOf(object));
    else this.#known.set(keyOf(object), object);
    if (!this.#options.signal.aborted) this.#options.onChange(type, object);
  }

  #catchUp({ items, resourceVersion }: KubeList): void {
    const uids = new Map(items.map((item) => [keyOf(item), item.metadata.uid]));
    for (const [key, old] of this.#known) {
      if (!uids.has(key) || uids.get(key) !== old.metadata.uid) this.#report("DELETED", old);
    }
    for (const item of items) {
      if (Number(item.metadata.resourceVersion) <= this.#ignoredUpTo) continue;
      const old = this.#known.get(keyOf(item));
      if (!old) this.#report("ADDED", item);
      else if (old.metadata.resourceVersion !== item.metadata.resourceVersion) this.#report("MODIFIED", item);
    }
    this.#resourceVersion = resourceVersion;
  }

  /** Resolves when the watch ends: to an error, if a new list must come before the next. */
  async #watch(): Promise<ApiError | undefined> {
    const { labelSelector, fieldSelector } = this.#options;
    // The server is told to end the watch in time, so a longer silence means a dead connection.
    const timeoutSeconds = Math.ceil(this.#timeoutMs / 1000);
    const path = withQuery(collectionPath(this.#address), {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.#resourceVersion,
      timeoutSeconds,
      labelSelector,
      fieldSelector,
    });
    const decoder = new StringDecoder();
    let rest = "";
    let failure: ApiError | undefined;
    const onData = (chunk: Buffer): void => {
      const lines = decoder.write(chunk).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines.filter(Boolean)) {
        const { type, object } = this.#client.parse<WatchEvent>(line);
        if (type === "ERROR") {
          failure = new ApiError(this.#client.label, object.code ?? 500, object);
          throw failure;
        }
        this.#resourceVersion = object.metadata.resourceVersion;
        if (type !== "BOOKMARK") this.#report(type, object);
      }
    };
    try {
      await this.#client.text({ method: "GET", path, onData }, this.#options, timeoutSeconds * 1250 + 500);
      return undefined;
    } catch (error) {
      if (isExpired(error)) return error;
      if (failure && patienceWithAnswer(failure) > 0) return failure;
      throw error;
    }
  }
}
