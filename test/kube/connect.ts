import { readFileSync } from "node:fs";
import { type ApiType, type Cluster, Clusters } from "@fairlead/kube";
import type { ClientSettings, JsonObject } from "@fairlead/model";
import { onTestFinished } from "vitest";
import { sharedCluster } from "../rig/index.ts";
import { type ClusterProxy, type ProxyOptions, startProxy } from "../rig/proxy.ts";

export const CONFIG_MAP: ApiType = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps", namespaced: true };

export function configMap(name: string, data: JsonObject = {}): JsonObject {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data };
}

/** A client that is closed when the test ends. */
export function connectWith(kubeconfig: string, settings: ClientSettings = {}): Cluster {
  const clusters = new Clusters(kubeconfig);
  onTestFinished(() => clusters.close());
  return clusters.connect(undefined, settings);
}

export function connectTo({ kubeconfig }: { kubeconfig: string }, settings?: ClientSettings): Cluster {
  return connectWith(readFileSync(kubeconfig, "utf8"), settings);
}

/** A proxy before the shared cluster that is stopped when the test ends. */
export async function testProxy(options?: ProxyOptions): Promise<ClusterProxy> {
  const proxy = await startProxy(sharedCluster(), options);
  onTestFinished(() => proxy.stop());
  return proxy;
}

export function kubeconfigOf(cluster: JsonObject, user: JsonObject): string {
  return JSON.stringify({
    "current-context": "test",
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
  });
}

export function withCode(code: string): object {
  return { problems: [{ code }] };
}
