export { ApiError, hasStatus, isConflict, isNotFound, unlessForbidden } from "./api-error.ts";
export { Cluster, FIELD_MANAGER } from "./cluster.ts";
export { Clusters } from "./clusters.ts";
export * from "./core-types.ts";
export { kubeconfigFiles, loadKubeconfig } from "./kubeconfig.ts";
export { Backoff, pause, retryAfterMs } from "./retry.ts";
export { unlessAborted } from "./transport/exchange.ts";
export type * from "./types.ts";
