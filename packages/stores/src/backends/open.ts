import type { Cluster } from "@fairlead/kube";
import type { Backend, BackendConfig, TargetRef } from "@fairlead/model";
import { StoreBackend } from "./backend.ts";
import { KubernetesStore } from "./kubernetes.ts";

/** Sends nothing until it is used. */
export function openBackend(config: BackendConfig, target: TargetRef, cluster: Cluster): Backend {
  switch (config.type) {
    case "kubernetes":
      return new StoreBackend(new KubernetesStore(cluster, target, config.configs?.namespace));
  }
}
