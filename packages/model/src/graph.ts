/** Empty for a resource that the last release does not have, and when no cluster was asked. */
export type GraphStatus =
  "" | "Apply succeeded" | "Apply failed" | "Apply succeeded | Reconciled" | "Apply succeeded | Reconcile failed";

export interface GraphResource {
  /** With its context, if that is not the target's. */
  ID: string;
  Type: string;
  Name: string;
  CloudResourceID: string;
  Status: GraphStatus;
  Dependents: string[];
  Dependencies: string[];
}

export interface Graph {
  Project: string;
  Workspace: string;
  /** Each by id. Workloads run containers, and dependencies are all that those need, directly or not. */
  Resources: Record<"WorkloadResources" | "DependencyResources" | "OtherResources", Record<string, GraphResource>>;
}

/** Ids, with their context if that is not the target's. */
export type Link = [dependent: string, dependency: string];
