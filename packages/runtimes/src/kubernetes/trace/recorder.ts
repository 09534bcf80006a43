import type { Address, ChangeType, Cluster, KubeObject } from "@fairlead/kube";
import { formatId, identityOf, type Masker, memo, valueAt } from "@fairlead/model";
import { learnPodSecrets } from "../health/diagnose.ts";
import { configurationUsedBy } from "../health/pods.ts";
import { Watcher } from "../health/watcher.ts";
import { refOf } from "../item.ts";
import { EVENTS, type Source, whyUnread } from "./children.ts";
import { type Facts, factsOf } from "./facts.ts";
import { uidOf } from "./tree.ts";

/** Past this, the middle of an object's history is dropped. */
const MAX_ENTRIES = 120;
/** These Events quote what a container printed. */
const QUOTES_OUTPUT = /^(Unhealthy|ProbeWarning|Failed\w+Hook)$/;

interface Entry {
  revision: number;
  /** Milliseconds, by our clock. */
  time: number;
}

export interface Version extends Entry {
  facts: Facts;
  gone?: true;
  /** It came from the plan or a first list, so the object may be older than the recording. */
  found?: true;
  /** The user's expression holds of it. */
  ends?: true;
}

export interface SeenEvent extends Entry {
  name: string;
  type: string;
  reason: string;
  message: string;
}

/** All that was seen of one UID, in revision order. */
export interface Life {
  object?: KubeObject;
  versions: Version[];
  events: SeenEvent[];
  dropped: number;
}

interface Listener {
  onChange(change: ChangeType, object: KubeObject): void;
  onBroken(): void;
}

export function revisionOf({ metadata }: KubeObject): number {
  return Number(metadata.resourceVersion) || 0;
}

export function identify(object: KubeObject): string {
  return identityOf(formatId(refOf(object)));
}

/** Takes in versions of objects from watches, writes and waits, in any order and more than once. */
export class Recorder {
  readonly lives = new Map<string, Life>();
  /** By the server's clock, cut to the second as its timestamps are. */
  readonly startedAt: number;
  newestRevision = 0;
  /** Whether a version of a root ends its cycle. */
  ends?: (object: KubeObject) => boolean;
  readonly #cluster: Cluster;
  readonly #masker: Masker;
  readonly #watcher: Watcher;
  readonly #stop = new AbortController();
  readonly #gaps = new Map<Source, string>();
  /** By the Secrets that a Pod uses: whether the masker knows them. */
  readonly #maskable = new Map<string, boolean>();

  constructor(cluster: Cluster, masker: Masker) {
    this.#cluster = cluster;
    this.#masker = masker;
    this.#watcher = new Watcher(cluster);
    this.startedAt = Math.floor(cluster.now() / 1000) * 1000;
  }

  /** Resolves once the source is listed, or has failed. */
  watch(source: Source & Address, listener?: Listener): Promise<void> {
    const isEvents = source.type === EVENTS;
    let listed = false;
    this.#gaps.set(source, whyUnread(source.type, undefined));
    const onChange = (change: ChangeType, object: KubeObject): void => {
      if (!isEvents) this.see(object, change === "DELETED" ? "gone" : listed ? undefined : "found");
      else if (change !== "DELETED") this.#seeEvent(object);
      listener?.onChange(change, object);
    };
    return new Promise((resolve) => {
      const onSynced = (): void => {
        listed = true;
        this.#gaps.delete(source);
        resolve();
      };
      const options = { labelSelector: source.labelSelector, changesOnly: isEvents, onChange, onSynced };
      this.#watcher.stream(source, options).catch((error) => {
        this.#gaps.set(source, whyUnread(source.type, error));
        listener?.onBroken();
        resolve();
      });
    });
  }

  see(object: KubeObject, how?: "found" | "gone", time: number = Date.now()): void {
    const life = this.#lifeOf(uidOf(object));
    const last = life.versions.at(-1);
    let revision = revisionOf(object);
    this.newestRevision = Math.max(this.newestRevision, revision);
    if (how === "gone") {
      if (last?.gone) return;
      // A deletion that a watch missed comes with the last known version.
      if (last && revision <= last.revision) revision = this.newestRevision + 1;
    } else if (life.versions.some((version) => version.revision === revision)) return;
    if (!last || revision > last.revision) life.object = object;
    const marks = {
      ...(how && { [how]: true }),
      ...(how !== "gone" && this.ends?.(object) && { ends: true as const }),
    };
    this.#add(life, life.versions, { revision, time, facts: factsOf(object), ...marks });
  }

  /** Why the trace of a root is incomplete. */
  gapsOf(identity: string): string[] {
    const open = [...this.#gaps].filter(([{ roots }]) => roots.some((root) => identify(root) === identity));
    return [...new Set(open.map(([, reason]) => reason))];
  }

  mayQuote({ reason }: SeenEvent, pod: KubeObject): boolean {
    const secrets = configurationUsedBy(pod, "Secret");
    if (!QUOTES_OUTPUT.test(reason) || secrets.length === 0) return true;
    return this.#maskable.get(`${pod.metadata.namespace}/${secrets}`) === true;
  }

  close(): void {
    this.#watcher.close();
    this.#stop.abort();
  }

  #lifeOf(uid: string): Life {
    return memo(this.lives, uid, () => ({ versions: [], events: [], dropped: 0 }));
  }

  #add<Item extends Entry>(life: Life, entries: Item[], entry: Item): void {
    entries.splice(entries.findLastIndex(({ revision }) => revision <= entry.revision) + 1, 0, entry);
    if (entries.length <= MAX_ENTRIES) return;
    entries.splice(MAX_ENTRIES / 2, 1);
    life.dropped++;
  }

  #seeEvent(event: KubeObject): void {
    const { name } = event.metadata;
    const life = this.#lifeOf(String(valueAt(event, ["involvedObject", "uid"])));
    const [type, reason, message] = [event.type ?? "Normal", event.reason ?? "", event.message ?? ""].map(String);
    const seen = { revision: revisionOf(event), time: Date.now(), name, type, reason, message } as SeenEvent;
    this.#add(life, life.events, seen);
    if (life.object && !this.mayQuote(seen, life.object)) this.#learnSecretsOf(life.object);
  }

  #learnSecretsOf(pod: KubeObject): void {
    const key = `${pod.metadata.namespace}/${configurationUsedBy(pod, "Secret")}`;
    if (this.#maskable.has(key)) return;
    this.#maskable.set(key, false);
    learnPodSecrets(pod, { cluster: this.#cluster, masker: this.#masker, signal: this.#stop.signal }).then(
      () => this.#maskable.set(key, true),
      () => {},
    );
  }
}
