import { type Address, type Cluster, type KubeObject, unlessForbidden } from "@fairlead/kube";
import { groupBy, type Masker, memo, type ObjectRef } from "@fairlead/model";
import { OWNER_LABEL } from "../labels.ts";
import { learnSecretValues } from "../secrets.ts";

/** A list makes the server read the whole collection, other people's objects too. For a few, gets are cheaper. */
const MIN_LISTED = 4;

type Collection = Pick<ObjectRef, "apiVersion" | "kind" | "namespace">;

function keyOf({ apiVersion, kind, namespace }: Collection): string {
  return `${apiVersion}:${kind}:${namespace ?? ""}`;
}

function keyAt({ type, namespace }: Address): string {
  return keyOf({ ...type, namespace });
}

function selectorOf(owner: string): string {
  return `${OWNER_LABEL}=${owner}`;
}

/** Starts the reads that a plan makes of these objects if none of them has changed. */
export async function readAhead(
  cluster: Cluster,
  owner: string,
  refs: ObjectRef[],
  signal: AbortSignal,
): Promise<void> {
  const reads = [...groupBy(refs, keyOf).values()].map(async (group) => {
    const { apiVersion, kind, namespace } = group[0] as ObjectRef;
    const type = await cluster.resolve(apiVersion, kind);
    if (!type) return;
    const options = { labelSelector: selectorOf(owner), metadataOnly: true, signal };
    if (group.length >= MIN_LISTED) cluster.readAhead({ type, namespace }, options);
    else for (const { name } of group) cluster.readAhead({ type, namespace, name }, options);
  });
  await Promise.all(reads);
}

/** Reads a target's live objects with as few requests and bytes as it can. Undefined always means absent. */
export class LiveObjects {
  readonly #cluster: Cluster;
  readonly #owner: string;
  readonly #masker: Masker;
  readonly #signal: AbortSignal;
  readonly #expected = new Map<string, { all: number; whole: number }>();
  readonly #lists = new Map<string, Promise<Map<string, KubeObject>>>();
  readonly #wholeObjects = new WeakSet<KubeObject>();

  constructor(cluster: Cluster, owner: string, masker: Masker, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#owner = owner;
    this.#masker = masker;
    this.#signal = signal;
  }

  /** Announces a read of an object that should carry the owner label. */
  expect(collection: Collection, whole: boolean): void {
    const counts = memo(this.#expected, keyOf(collection), () => ({ all: 0, whole: 0 }));
    counts.all++;
    if (whole) counts.whole++;
  }

  /** With `whole` false, the answer may hold only metadata. */
  async read(address: Address, whole: boolean): Promise<KubeObject | undefined> {
    const { all = 0, whole: wanted = 0 } = this.#expected.get(keyAt(address)) ?? {};
    const listWhole = wanted * 2 > all;
    if (all >= MIN_LISTED && (listWhole || !whole)) {
      const listed = await memo(this.#lists, keyAt(address), () => this.#list(address, listWhole));
      const object = listed.get(address.name as string);
      if (object) return object;
    }
    return this.#get(address, whole);
  }

  /** The whole of an object that `read` returned. */
  async complete(address: Address, object: KubeObject): Promise<KubeObject | undefined> {
    return this.#wholeObjects.has(object) ? object : this.#get(address, true);
  }

  async #get(address: Address, whole: boolean): Promise<KubeObject | undefined> {
    const object = await this.#cluster.get(address, { metadataOnly: !whole, signal: this.#signal });
    if (object && whole) this.#noteWhole(object);
    return object;
  }

  async #list({ type, namespace }: Address, whole: boolean): Promise<Map<string, KubeObject>> {
    const options = { labelSelector: selectorOf(this.#owner), metadataOnly: !whole, signal: this.#signal };
    const { items } = await this.#cluster.list({ type, namespace }, options).catch(unlessForbidden({ items: [] }));
    if (whole) for (const object of items) this.#noteWhole(object);
    return new Map(items.map((object) => [object.metadata.name, object]));
  }

  #noteWhole(object: KubeObject): void {
    this.#wholeObjects.add(object);
    learnSecretValues(object, this.#masker);
  }
}
