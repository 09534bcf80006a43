import { FairleadError, fail, groupOf } from "@fairlead/model";
import { ApiError } from "./api-error.ts";
import type { ApiRequest, Client } from "./client.ts";
import { groupPath } from "./paths.ts";
import { BRIEFLY_MS } from "./retry.ts";
import type { ApiType } from "./types.ts";

type Kinds = Map<string, ApiType>;

/** Each served group version, a group's preferred one first. Undefined where its kinds must be asked for. */
type Index = Map<string, Kinds | Promise<Kinds> | undefined>;

/** The answer at /api or /apis: `items` if it is aggregated, else `versions` or `groups`. */
interface Root {
  kind?: string;
  items?: {
    metadata?: { name?: string };
    versions?: {
      version: string;
      freshness?: string;
      resources?: { resource: string; scope: string; responseKind?: { kind?: string }; shortNames?: string[] }[];
    }[];
  }[];
  versions?: string[];
  groups?: { versions: { groupVersion: string }[]; preferredVersion?: { groupVersion: string } }[];
}

interface ResourceList {
  resources?: { name: string; kind: string; namespaced: boolean; shortNames?: string[] }[];
}

const ROOT_KINDS = ["APIGroupDiscoveryList", "APIGroupList", "APIVersions"];
const AGGREGATED = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList;v=";
const ACCEPT = `${AGGREGATED}v2,${AGGREGATED}v2beta1,application/json`;

function byKind(types: ApiType[]): Kinds {
  // Reversed, so that the first resource of a kind wins.
  return new Map(types.reverse().map((type) => [type.kind, type]));
}

function toIndex(root: Root): Index {
  const index: Index = new Map();
  for (const { metadata, versions } of root.items ?? []) {
    for (const { version, freshness, resources } of versions ?? []) {
      const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
      const types = (resources ?? []).flatMap(({ resource: plural, scope, responseKind, shortNames }) =>
        responseKind?.kind
          ? [{ apiVersion, kind: responseKind.kind, plural, namespaced: scope === "Namespaced", shortNames }]
          : [],
      );
      index.set(apiVersion, freshness === "Stale" ? undefined : byKind(types));
    }
  }
  for (const version of root.versions ?? []) index.set(version, undefined);
  for (const { preferredVersion, versions } of root.groups ?? []) {
    for (const each of [preferredVersion, ...versions]) if (each) index.set(each.groupVersion, undefined);
  }
  return index;
}

/** What one server serves, asked once and kept until `refresh`. */
export class Discovery {
  readonly #client: Client;
  readonly #timeoutMs: number;
  #index?: Promise<Index>;
  #outdated = false;
  #asked = false;
  #version?: Promise<string>;

  constructor(client: Client, timeoutMs: number) {
    this.#client = client;
    this.#timeoutMs = timeoutMs;
  }

  refresh(): void {
    // A request that has yet to leave will be fresh enough.
    if (this.#asked) this.#outdated = true;
  }

  async resolve(apiVersion: string, kind: string): Promise<ApiType | undefined> {
    return (await this.#kinds(await this.#load(), apiVersion))?.get(kind);
  }

  async resolveAnyVersion(apiVersion: string, kind: string): Promise<ApiType | undefined> {
    const index = await this.#load();
    const siblings = [...index.keys()].filter((other) => groupOf(other) === groupOf(apiVersion));
    for (const candidate of [apiVersion, ...siblings]) {
      const type = (await this.#kinds(index, candidate))?.get(kind);
      if (type) return type;
    }
    return undefined;
  }

  async apiVersions(): Promise<string[]> {
    const index = await this.#load();
    const lists = [...index.keys()].map(async (apiVersion) => {
      // As Helm, which goes on without the kinds of a dead aggregated API.
      const kinds = await Promise.resolve(this.#kinds(index, apiVersion)).catch((error) => {
        if (!(error instanceof FairleadError && error.problems[0]?.code === "discovery-failed")) throw error;
      });
      return [apiVersion, ...[...(kinds?.keys() ?? [])].map((kind) => `${apiVersion}/${kind}`)];
    });
    return (await Promise.all(lists)).flat().sort();
  }

  kubeVersion(): Promise<string> {
    this.#version ??= this.#get<{ gitVersion: string }>({ path: "/version" }).then(
      ({ gitVersion }) => gitVersion,
      (error) => {
        this.#version = undefined;
        throw error;
      },
    );
    return this.#version;
  }

  #get<T>(request: Omit<ApiRequest, "method">): Promise<T> {
    return this.#client.json({ method: "GET", ...request }, { urgent: true }, this.#timeoutMs);
  }

  #load(): Promise<Index> {
    if (!this.#index || this.#outdated) {
      this.#outdated = false;
      this.#asked = false;
      this.#index = this.#ask(this.#index);
    }
    return this.#index;
  }

  async #ask(previous: Promise<Index> | undefined): Promise<Index> {
    // Everyone who refreshes while a request is in flight shares the next one.
    if (previous) await previous.catch(() => undefined).then(() => new Promise(setImmediate));
    this.#asked = true;
    try {
      const roots = await Promise.all(["/api", "/apis"].map((path) => this.#get<Root>({ path, accept: ACCEPT })));
      if (!roots.every((root) => ROOT_KINDS.includes(root?.kind ?? ""))) throw this.#client.notKubernetes();
      return new Map(roots.flatMap((root) => [...toIndex(root)]));
    } catch (error) {
      this.refresh();
      throw error;
    }
  }

  #kinds(index: Index, apiVersion: string): Kinds | Promise<Kinds> | undefined {
    if (!index.has(apiVersion)) return undefined;
    const kinds = index.get(apiVersion) ?? this.#askGroup(index, apiVersion);
    index.set(apiVersion, kinds);
    return kinds;
  }

  async #askGroup(index: Index, apiVersion: string): Promise<Kinds> {
    try {
      const { resources } = await this.#get<ResourceList>({ path: groupPath(apiVersion), patienceMs: BRIEFLY_MS });
      const types = (resources ?? []).filter(({ name }) => !name.includes("/"));
      return byKind(
        types.map(({ name: plural, kind, namespaced, shortNames }) => ({
          apiVersion,
          kind,
          plural,
          namespaced,
          shortNames,
        })),
      );
    } catch (error) {
      index.set(apiVersion, undefined);
      if (!(error instanceof ApiError)) throw error;
      fail(
        "discovery-failed",
        `${this.#client.label} cannot say what ${apiVersion} serves (${error.status}: ${error.serverMessage}). ` +
          "Check that API with `kubectl get apiservices`.",
      );
    }
  }
}
