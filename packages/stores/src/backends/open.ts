import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Cluster } from "@fairlead/kube";
import {
  type Allowance,
  type Backend,
  type BackendConfig,
  memo,
  once,
  releaseNamespace,
  requireBackend,
  type TargetRef,
} from "@fairlead/model";
import { StoreBackend } from "./backend.ts";
import type { Bucket } from "./bucket.ts";
import { ClusterNote } from "./cluster-note.ts";
import { KubernetesStore } from "./kubernetes.ts";
import type { RecordStore } from "./store.ts";

export type OutsideConfig = Exclude<BackendConfig, { type: "kubernetes" }>;

/** What a backend's settings are relative to. */
export interface Surroundings {
  /** Called only when the cluster is needed. */
  cluster(): Cluster;
  /** The project's folder, absolute. */
  directory: string;
  /** Shared by a run's targets, so that they share connections. */
  buckets: Map<string, Promise<Bucket>>;
  allow?: Allowance;
}

function localPath(path: string | undefined, directory: string): string {
  return resolve(directory, (path ?? join("~", ".fairlead", "releases")).replace(/^~(?=[/\\]|$)/, homedir));
}

async function openBucket(config: OutsideConfig, directory: string): Promise<Bucket> {
  if (config.type === "s3") return (await import("./s3.ts")).s3Bucket(config.configs);
  if (config.type === "oss") return (await import("./oss.ts")).ossBucket(config.configs);
  return (await import("./local.ts")).localBucket(localPath(config.configs?.path, directory));
}

async function openOutside(
  config: OutsideConfig,
  target: TargetRef,
  { cluster, directory, buckets }: Surroundings,
): Promise<RecordStore> {
  const [bucket, { BucketStore }, { ageCipher }] = await Promise.all([
    memo(buckets, JSON.stringify([config, config.type === "local" && directory]), () => openBucket(config, directory)),
    import("./bucket-store.ts"),
    import("./cipher.ts"),
  ]);
  const cipher = ageCipher(() => new ClusterNote(cluster(), releaseNamespace(config), "fairlead-backend-key"));
  return new BucketStore(bucket, config.type === "local" ? "" : (config.configs.prefix ?? ""), target, cipher);
}

/** Sends nothing, and loads no code, until it is used. */
export function openBackend(config: BackendConfig, target: TargetRef, surroundings: Surroundings): Backend {
  if (config.type === "kubernetes") {
    return new StoreBackend(new KubernetesStore(surroundings.cluster(), target, config.configs?.namespace));
  }
  // Here, since a note in the cluster can name a backend too.
  requireBackend(surroundings.allow, config);
  const opened = once(async () => new StoreBackend(await openOutside(config, target, surroundings)));
  return {
    readLedger: async () => (await opened()).readLedger(),
    readSpec: async (revision) => (await opened()).readSpec(revision),
    readBlob: async (name) => (await opened()).readBlob(name),
    readBlobs: async () => (await opened()).readBlobs(),
    lock: async (request) => (await opened()).lock(request),
    breakLock: async () => (await opened()).breakLock(),
  };
}
