import { type Capabilities, isObject, type Json, type JsonObject, stringifyJson } from "@fairlead/model";
import { isConflict, isExpired, isNotFound } from "./api-error.ts";
import type { ApiRequest, Client } from "./client.ts";
import { type Context, lendKubeconfig, serverOf } from "./context.ts";
import { POD_TYPE } from "./core-types.ts";
import type { Discovery } from "./discovery.ts";
import { Follower } from "./follow.ts";
import { collectionPath, objectPath, type Query, withQuery } from "./paths.ts";
import { BRIEFLY_MS } from "./retry.ts";
import type {
  Address,
  ApiType,
  CallOptions,
  DeleteOptions,
  FollowOptions,
  KubeList,
  KubeObject,
  ListOptions,
  LogOptions,
  WriteOptions,
} from "./types.ts";

interface Page {
  items?: KubeObject[] | null;
  metadata?: { resourceVersion?: string; continue?: string };
}

export const FIELD_MANAGER = "fairlead";

const PAGE_SIZE = 500;
const MAX_LIST_RESTARTS = 3;
const MAX_LOG_BYTES = 1 << 20;
const METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
const OTHER_UID = /UID in (the )?precondition/;
const STRICT = { fieldValidation: "Strict" };
const PATCH_TYPES = {
  json: "application/json-patch+json",
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
};

/** Lists leave the type out of their items, and metadata-only answers give their own. */
function withType(object: KubeObject, { apiVersion, kind }: ApiType): KubeObject {
  object.apiVersion = apiVersion;
  object.kind = kind;
  return object;
}

function readOf(address: Address, { metadataOnly }: ListOptions): ApiRequest {
  return { method: "GET", path: objectPath(address), accept: metadataOnly ? METADATA : undefined };
}

function pageOf(address: Address, options: ListOptions, next?: string): ApiRequest {
  const { labelSelector, fieldSelector, metadataOnly } = options;
  const path = withQuery(collectionPath(address), { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next });
  return { method: "GET", path, accept: metadataOnly ? METADATA_LIST : undefined };
}

function keyOf({ method, path, accept }: ApiRequest): string {
  return `${method} ${path} ${accept}`;
}

/** The Kubernetes API as one kubeconfig context sees it. */
export class Cluster {
  readonly server: string;
  readonly capabilities: Capabilities;
  readonly #client: Client;
  readonly #discovery: Discovery;
  readonly #timeoutMs: number;
  readonly #ahead = new Map<string, Promise<unknown>>();

  constructor(context: Context, client: Client, discovery: Discovery, timeoutMs: number) {
    this.#client = client;
    this.#discovery = discovery;
    this.#timeoutMs = timeoutMs;
    this.server = serverOf(context.url);
    this.capabilities = {
      key: context.key,
      defaultNamespace: context.namespace,
      isNamespaced: async (apiVersion, kind) => (await discovery.resolveAnyVersion(apiVersion, kind))?.namespaced,
      kubeVersion: () => discovery.kubeVersion(),
      apiVersions: () => discovery.apiVersions(),
      list: async (apiVersion, kind, namespace, labelSelector) => {
        const type = await discovery.resolve(apiVersion, kind);
        return type ? (await this.list({ type, namespace }, { labelSelector })).items : [];
      },
      withKubeconfig: (use) => lendKubeconfig(context, use),
    };
  }

  /** Undefined only if the server says that it is not served. Throws if that group's discovery is failing. */
  resolve(apiVersion: string, kind: string): Promise<ApiType | undefined> {
    return this.#discovery.resolve(apiVersion, kind);
  }

  /** That version if it is served, else the group's most preferred one that has the kind. */
  resolveAnyVersion(apiVersion: string, kind: string): Promise<ApiType | undefined> {
    return this.#discovery.resolveAnyVersion(apiVersion, kind);
  }

  /** Makes the next `resolve` ask again. */
  refreshDiscovery(): void {
    this.#discovery.refresh();
  }

  /** Undefined only if the API server says that there is none. */
  async get(address: Address, options: CallOptions & { metadataOnly?: boolean } = {}): Promise<KubeObject | undefined> {
    try {
      const object = await this.#object(readOf(address, options), options);
      return options.metadataOnly ? withType(object, address.type) : object;
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** Sends the request of a `get`, or without a name of a `list`, now. The next such call takes its answer. */
  readAhead(address: Address, options: ListOptions): void {
    const request = address.name ? readOf(address, options) : pageOf(address, options);
    const answer = this.#send(request, options);
    // Whoever takes it reports its failure.
    answer.catch(() => {});
    this.#ahead.set(keyOf(request), answer);
  }

  /** All pages of one consistent snapshot. */
  async list(address: Address, options: ListOptions = {}): Promise<KubeList> {
    for (let restarts = 0; ; restarts++) {
      try {
        return await this.#listPages(address, options);
      } catch (error) {
        if (!isExpired(error) || restarts === MAX_LIST_RESTARTS) throw error;
      }
    }
  }

  async apply(
    address: Address,
    body: JsonObject,
    options: WriteOptions & { force?: boolean } = {},
  ): Promise<KubeObject> {
    const request = { method: "PATCH", path: objectPath(address), contentType: "application/apply-patch+yaml" };
    return this.#write(request, body, { ...STRICT, force: options.force || undefined }, options);
  }

  async create(address: Address, body: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    // With `generateName`, a second copy would make a second object.
    const once = !options.dryRun && isObject(body.metadata) && !body.metadata.name;
    return this.#write({ method: "POST", path: collectionPath(address), once }, body, STRICT, options);
  }

  async replace(address: Address, body: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#write({ method: "PUT", path: objectPath(address) }, body, STRICT, options);
  }

  /** It may be sent twice, so guard a JSON patch that is not idempotent with a `test`. */
  async patch(
    address: Address,
    patchType: keyof typeof PATCH_TYPES,
    body: Json,
    options: WriteOptions = {},
  ): Promise<KubeObject> {
    const request = { method: "PATCH", path: objectPath(address), contentType: PATCH_TYPES[patchType] };
    return this.#write(request, body, {}, options);
  }

  /** False if it was already gone, which includes the name now belonging to another `uid`. */
  async delete(address: Address, options: DeleteOptions = {}): Promise<boolean> {
    const { uid, resourceVersion, propagation = "Background", dryRun } = options;
    const body = stringifyJson({
      apiVersion: "v1",
      kind: "DeleteOptions",
      propagationPolicy: propagation,
      preconditions: uid || resourceVersion ? { uid, resourceVersion } : undefined,
      // Given a body, the server ignores the query. That is set too, for audit logs and proxies.
      dryRun: dryRun ? ["All"] : undefined,
    });
    const path = withQuery(objectPath(address), { dryRun: dryRun ? "All" : undefined });
    try {
      await this.#client.json({ method: "DELETE", path, body }, options, this.#timeoutMs);
      return true;
    } catch (error) {
      if (isNotFound(error) || (isConflict(error) && OTHER_UID.test(error.serverMessage))) return false;
      throw error;
    }
  }

  /**
   * Reports each object of a collection (or the one named) and then each change, through dropped and expired
   * watches. Resolves on abort and rejects on a lasting error. It takes no slot of the limit.
   */
  follow(address: Address, options: FollowOptions): Promise<void> {
    return new Follower(this.#client, address, options, this.#timeoutMs).run((listing) => this.list(address, listing));
  }

  async logs(namespace: string, pod: string, options: LogOptions): Promise<string> {
    const { container, previous, tailLines } = options;
    const query = { container, previous, tailLines, limitBytes: MAX_LOG_BYTES };
    const path = withQuery(objectPath({ type: POD_TYPE, namespace, name: pod, subresource: "log" }), query);
    // A 500 here is an unreachable node, and a failure's report should not wait for it.
    return this.#client.text({ method: "GET", path, accept: "*/*", patienceMs: BRIEFLY_MS }, options, this.#timeoutMs);
  }

  /** The server's clock, up to a second behind. Ours until the first answer. */
  now(): number {
    return this.#client.now();
  }

  #send<Answer>(request: ApiRequest, options: CallOptions): Promise<Answer> {
    const early = this.#ahead.get(keyOf(request)) as Promise<Answer> | undefined;
    this.#ahead.delete(keyOf(request));
    return early ?? this.#client.json<Answer>(request, options, this.#timeoutMs);
  }

  async #object(request: ApiRequest, options: CallOptions): Promise<KubeObject> {
    const object = await this.#send<KubeObject | null>(request, options);
    if (!object?.metadata) throw this.#client.notKubernetes();
    return object;
  }

  #write(request: ApiRequest, body: Json, query: Query, options: WriteOptions): Promise<KubeObject> {
    const { fieldManager = FIELD_MANAGER, dryRun } = options;
    const path = withQuery(request.path, { fieldManager, ...query, dryRun: dryRun ? "All" : undefined });
    const accept = options.metadataOnly ? METADATA : undefined;
    return this.#object({ ...request, path, accept, body: escapeForYaml(stringifyJson(body)) }, options);
  }

  async #listPages(address: Address, options: ListOptions): Promise<KubeList> {
    const items: KubeObject[] = [];
    for (let next: string | undefined; ; ) {
      const page = await this.#send<Page | null>(pageOf(address, options, next), options);
      if (!page?.metadata || page.items === undefined) throw this.#client.notKubernetes();
      for (const item of page.items ?? []) items.push(withType(item, address.type));
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion ?? "" };
    }
  }
}

/** The server reads an apply's JSON as YAML, which refuses some characters raw and takes others for line breaks. */
function escapeForYaml(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
