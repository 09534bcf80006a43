import {
  type Address,
  type ApiType,
  type CallOptions,
  type Cluster,
  FIELD_MANAGER,
  hasStatus,
  isConflict,
  isNotFound,
  type KubeObject,
  NAMESPACE_TYPE,
  SECRET_TYPE,
} from "@fairlead/kube";
import {
  DEFAULT_BACKEND_NAMESPACE,
  fail,
  formatTarget,
  isObject,
  type JsonObject,
  type TargetRef,
} from "@fairlead/model";
import { type Lease, namingOf, type RecordStore, type StoreCall, type StoredLease } from "./store.ts";

// Every cluster serves it, so taking a lock need not wait for discovery.
const LEASE: ApiType = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases", namespaced: true };

export const STORE_LABEL = "fairlead.dev/releases-of";

export async function createNamespace(cluster: Cluster, name: string, call?: CallOptions): Promise<void> {
  const body = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  await cluster.create({ type: NAMESPACE_TYPE }, body, call).catch((error) => {
    if (!isConflict(error)) throw error;
  });
}

/** The UID is part of it because an update would otherwise create a deleted Lease anew. */
function versionOf({ metadata }: KubeObject): string {
  return `${metadata.uid}/${metadata.resourceVersion}`;
}

function preconditions(version: string | undefined): { uid?: string; resourceVersion?: string } {
  const [uid, resourceVersion] = version?.split("/") ?? [];
  return { uid, resourceVersion };
}

/** Records as Secrets and the lease as a Lease, in one namespace of the target's cluster. */
export class KubernetesStore implements RecordStore {
  readonly label: string;
  /** A Secret holds 1 MiB. */
  readonly maxRecordBytes: number = 1_000_000;
  readonly #cluster: Cluster;
  readonly #namespace: string;
  readonly #target: string;
  readonly #id: string;
  readonly #name: string;

  constructor(cluster: Cluster, target: TargetRef, namespace: string = DEFAULT_BACKEND_NAMESPACE) {
    this.#cluster = cluster;
    this.#namespace = namespace;
    this.#target = formatTarget(target);
    ({ id: this.#id, name: this.#name } = namingOf(target));
    this.label = `${this.#target} (namespace ${namespace} at ${cluster.server})`;
  }

  async get(key: string, call?: StoreCall): Promise<{ data: Buffer; version: string } | undefined> {
    const secret = await this.#explained(this.#cluster.get(this.#secret(key), call));
    if (!secret) return undefined;
    const encoded = isObject(secret.data) ? secret.data.record : undefined;
    return { data: Buffer.from(String(encoded ?? ""), "base64"), version: versionOf(secret) };
  }

  put(key: string, data: Buffer, expected: string | undefined, call?: StoreCall): Promise<string | undefined> {
    const content = { type: "fairlead.dev/record", data: { record: data.toString("base64") } };
    return this.#explained(this.#put(this.#secret(key), content, expected, call));
  }

  delete(key: string, expected: string | undefined, call?: StoreCall): Promise<boolean> {
    return this.#explained(this.#delete(this.#secret(key), expected, call));
  }

  async list(call?: StoreCall): Promise<{ key: string; version: string }[]> {
    const options = { ...call, labelSelector: `${STORE_LABEL}=${this.#id}`, metadataOnly: true };
    const { items } = await this.#explained(
      this.#cluster.list({ type: SECRET_TYPE, namespace: this.#namespace }, options),
    );
    const prefix = `${this.#name}.`;
    return items
      .filter(({ metadata }) => metadata.name.startsWith(prefix))
      .map((secret) => ({ key: secret.metadata.name.slice(prefix.length), version: versionOf(secret) }));
  }

  async getLease(call?: StoreCall): Promise<StoredLease | undefined> {
    const lease = await this.#explained(this.#cluster.get(this.#lease(), { ...call, urgent: true }));
    if (!lease) return undefined;
    const spec = isObject(lease.spec) ? lease.spec : {};
    // The server stamps this time itself, cut to the second, whereas `renewTime` is the holder's word.
    const stamp = lease.metadata.managedFields?.find(({ manager }) => manager === FIELD_MANAGER)?.time;
    return {
      holder: String(spec.holderIdentity ?? ""),
      ttlMs: Number(spec.leaseDurationSeconds ?? 0) * 1000,
      ageMs: stamp ? Math.max(0, this.#cluster.now() - Date.parse(stamp) - 1000) : 0,
      version: versionOf(lease),
    };
  }

  putLease({ holder, ttlMs }: Lease, expected: string | undefined, call?: StoreCall): Promise<string | undefined> {
    const options = { ...call, urgent: true };
    const renewTime = new Date(this.#cluster.now()).toISOString().replace("Z", "000Z");
    const spec = { holderIdentity: holder, leaseDurationSeconds: Math.ceil(ttlMs / 1000), renewTime };
    const put = (): Promise<string | undefined> => this.#put(this.#lease(), { spec }, expected, options);
    return this.#explained(
      put().catch(async (error) => {
        if (!isNotFound(error)) throw error;
        await createNamespace(this.#cluster, this.#namespace, options);
        return put();
      }),
    );
  }

  deleteLease(expected: string, call?: StoreCall): Promise<boolean> {
    return this.#explained(this.#delete(this.#lease(), expected, { ...call, urgent: true }));
  }

  #secret(key: string): Address {
    return { type: SECRET_TYPE, namespace: this.#namespace, name: `${this.#name}.${key}` };
  }

  #lease(): Address {
    return { type: LEASE, namespace: this.#namespace, name: this.#name };
  }

  async #put(
    address: Address,
    content: JsonObject,
    expected: string | undefined,
    call?: CallOptions,
  ): Promise<string | undefined> {
    const metadata = {
      name: address.name,
      labels: { [STORE_LABEL]: this.#id },
      annotations: { [STORE_LABEL]: this.#target },
      ...preconditions(expected),
    };
    const body = { apiVersion: address.type.apiVersion, kind: address.type.kind, metadata, ...content };
    try {
      return versionOf(await this.#cluster[expected ? "replace" : "create"](address, body, call));
    } catch (error) {
      if (isConflict(error) || (expected && isNotFound(error))) return undefined;
      throw error;
    }
  }

  async #delete(address: Address, expected: string | undefined, call?: CallOptions): Promise<boolean> {
    try {
      await this.#cluster.delete(address, { ...call, ...preconditions(expected) });
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw error;
    }
  }

  async #explained<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      fail(
        "backend-forbidden",
        `The releases of ${this.label} are out of reach: ${error.serverMessage}. Grant access to Secrets and Leases ` +
          "in that namespace, or set `backend.configs.namespace` to one where this identity has it.",
      );
    }
  }
}
