import type { ApiType } from "./types.ts";

// Every cluster serves these, so reading one need not wait for discovery.
export const NAMESPACE_TYPE: ApiType = { apiVersion: "v1", kind: "Namespace", plural: "namespaces", namespaced: false };
export const POD_TYPE: ApiType = { apiVersion: "v1", kind: "Pod", plural: "pods", namespaced: true };
export const SECRET_TYPE: ApiType = { apiVersion: "v1", kind: "Secret", plural: "secrets", namespaced: true };
