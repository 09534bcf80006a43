import type { GeneratedLines } from "./generated.ts";
import type { HelmRelease } from "./helm-release.ts";
import type { TargetRef } from "./id.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Lane } from "./lane.ts";
import type { ClientSettings, ReleaseOptions, StepOptions } from "./options.ts";
import type { Place } from "./problem.ts";
import type { Recipe } from "./reference.ts";
import type { BackendConfig, SecretStoreConfig } from "./store-options.ts";

/** One deployment of a project, with the project's and the workspace's settings folded in. */
export interface Target extends TargetRef {
  /** The project's folder, relative to the repository's root. */
  path: string;
  /** A kubeconfig context. Absent: the current one. */
  context?: string;
  /** Created if missing. Absent: the context's namespace is the default, and is not created. */
  namespace?: string;
  /** The GitHub environment that gates it. */
  environment?: string;
  dependsOn: TargetRef[];
  /** Earlier names, whose releases and objects it takes over. */
  previousNames: TargetRef[];
  /** Earlier identities of its repository, whose releases it takes over. */
  previousRepositories?: string[];
  /** The entry of `targets` whose selector made it. */
  group?: string;
  /** Set when it was made from the project's `preview` template. */
  preview?: true;
  /** The Terraform steps that make its cluster: that of the control plane, then those of the nodes. */
  createsCluster?: string[];
  options: ReleaseOptions;
  client: ClientSettings;
  backend: BackendConfig;
  secretStore?: SecretStoreConfig;
}

export type ResourceType = "Kubernetes" | "Helm" | "Terraform";

/** Shared between targets whose renders are identical, so never mutated. */
export interface Resource extends Lane {
  id: string;
  type: ResourceType;
  step: string;
  /** For Kubernetes: the whole object, its namespace settled and a Secret's `stringData` folded into `data`. */
  attributes: JsonObject;
  /** Where it is written: its manifest, its chart template, or else its step. */
  place?: Place;
  /** Paths (keys and list indexes) of values that differed between two renders of one input. */
  unstable?: (string | number)[][];
  /** For those of them that are files, by the joined path: which lines differed. */
  generatedLines?: Record<string, GeneratedLines>;
  /** For each of them, by the joined path: its shape, encoded as the value is. */
  shapes?: Record<string, Json>;
  /** Decrypted values that went into it. */
  secrets?: string[];
  /** Set by the engine, in memory, on a resource that holds a secret. Every hash of it is keyed with this. */
  hashKey?: string;
}

export interface Step extends Lane {
  name: string;
  dependsOn: string[];
  tags?: string[];
  /** Where its source is, from the project's folder. */
  deploymentDir?: string;
  options: StepOptions;
  /** Present when the step's Helm values hold references. */
  recipe?: Recipe;
  /** A digest of its chart and values, where the chart may look up what it once generated. */
  chartInputs?: string;
  /** Present when its type is `Helm`. */
  helmRelease?: HelmRelease;
}

/** The rendered resources of one target. */
export interface Spec {
  /** The target's own options. They govern the resources of a step that has left the spec. */
  options?: StepOptions;
  steps: Step[];
  resources: Resource[];
}

/** What rendering may ask of a target's cluster. Absent in an offline render. */
export interface Capabilities {
  /** Equal for targets that reach one cluster as one identity, so that they can share renders. */
  key: string;
  /** The kubeconfig context's namespace, or `default`. */
  defaultNamespace: string;
  /** Undefined when the cluster does not serve the kind. */
  isNamespaced(apiVersion: string, kind: string): Promise<boolean | undefined>;
  /** As `v1.34.3`. */
  kubeVersion(): Promise<string>;
  /** Each served `group/version` and `group/version/Kind`. */
  apiVersions(): Promise<string[]>;
  list(apiVersion: string, kind: string, namespace: string, labelSelector: string): Promise<JsonObject[]>;
  /** Lends a kubeconfig file whose current context is this cluster, for as long as `use` runs. */
  withKubeconfig<T>(use: (path: string) => Promise<T>): Promise<T>;
}
