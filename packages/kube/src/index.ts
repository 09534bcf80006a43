export { ApiError, isConflict, isNotFound, type StatusCause } from "./api-error.ts";
export { Cluster, FIELD_MANAGER } from "./cluster.ts";
export { Clusters } from "./clusters.ts";
export { pause } from "./retry.ts";
export type * from "./types.ts";
