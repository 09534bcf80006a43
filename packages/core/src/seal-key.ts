import { randomUUID } from "node:crypto";
import { type Cluster, NAMESPACE_TYPE } from "@fairlead/kube";

const SERVICE_ACCOUNT = { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts", namespaced: true };

/** Until a release has stored a key, a random value that the cluster already has, and that no result shows. */
export async function sealKeyOf(cluster: Cluster, namespace: string | undefined, signal: AbortSignal): Promise<string> {
  const addresses = [
    { type: NAMESPACE_TYPE, name: "kube-system" },
    { type: SERVICE_ACCOUNT, namespace: namespace ?? cluster.capabilities.defaultNamespace, name: "default" },
  ];
  for (const address of addresses) {
    const object = await cluster.get(address, { metadataOnly: true, signal }).catch(() => undefined);
    if (object?.metadata.uid) return object.metadata.uid;
  }
  // Its seals then hold within this run, and match those of no other.
  return randomUUID();
}
