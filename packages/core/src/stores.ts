import { resolve } from "node:path";
import type { Binding } from "@fairlead/engine";
import type { Cluster } from "@fairlead/kube";
import {
  fail,
  type Masker,
  memo,
  type Resolver,
  repositoryRoot,
  requireSecretStore,
  type Target,
} from "@fairlead/model";
import { openBackend, openSecretStore, type Surroundings, secretResolver, Whereabouts } from "@fairlead/stores";
import { lacksContext } from "./own-cluster/rules.ts";
import type { RunRequest } from "./request.ts";

/** A run's backends and secret stores. Targets with equal settings share one. */
export class Stores {
  readonly #request: RunRequest;
  readonly #masker: Masker;
  readonly #signal: AbortSignal;
  readonly #root: string;
  readonly #buckets: Surroundings["buckets"] = new Map();
  readonly #resolvers = new Map<string | undefined, Resolver>();

  constructor(request: RunRequest, masker: Masker, signal: AbortSignal) {
    this.#request = request;
    this.#masker = masker;
    this.#signal = signal;
    this.#root = repositoryRoot(request.directory);
  }

  backendsOf(
    { backend, path, context, createsCluster }: Target,
    cluster: () => Cluster,
  ): Pick<Binding, "backendOf" | "elsewhere"> {
    const { untrusted, migrateFrom } = this.#request;
    if (untrusted && backend.type !== "kubernetes") {
      fail("untrusted", `The ${backend.type} backend is not used for an untrusted checkout, such as a fork.`);
    }
    const surroundings = {
      cluster,
      directory: resolve(this.#root, path),
      buckets: this.#buckets,
      allow: this.#request.allow,
    };
    const whereabouts = new Whereabouts(backend, surroundings);
    return {
      // No note of the backend is left in a cluster that the release itself may destroy.
      backendOf: (ref) => (createsCluster ? openBackend(backend, ref, surroundings) : whereabouts.backendOf(ref)),
      async elsewhere(ref) {
        if (migrateFrom) return [whereabouts.at(migrateFrom, ref)];
        return createsCluster && (context === undefined || lacksContext(cluster)) ? [] : whereabouts.elsewhere(ref);
      },
    };
  }

  resolverOf({ secretStore }: Target): Resolver {
    const open =
      secretStore &&
      (async () => {
        // Its address would decide where this run's credentials go.
        if (this.#request.untrusted && !secretStore.provider.fake) {
          fail("untrusted", "No secret store is read, and no plug-in run, for an untrusted checkout, such as a fork.");
        }
        requireSecretStore(this.#request.allow, secretStore);
        return openSecretStore(secretStore, this.#root, {
          signal: this.#signal,
          onSecret: (value) => this.#masker.add(value),
        });
      });
    return memo(this.#resolvers, JSON.stringify(secretStore), () => secretResolver(open));
  }
}
