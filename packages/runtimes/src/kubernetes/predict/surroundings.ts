import type { ApiType, Cluster, KubeObject } from "@fairlead/kube";
import { groupKind } from "@fairlead/model";
import { childTypesOf, isCustom, REVISIONS, sourcesOf, whyUnread } from "../trace/children.ts";
import { Forest, uidOf } from "../trace/tree.ts";
import type { Surroundings } from "./prediction.ts";

/** A plan is right without its predictions, so it does not wait long for them. */
const READ_WITHIN_MS = 10_000;
const DAEMON_SET = "DaemonSet.apps";
const KEEP_REVISIONS = ["StatefulSet.apps", DAEMON_SET];
const NODES: ApiType = { apiVersion: "v1", kind: "Node", plural: "nodes", namespaced: false };

export function typesToPredict(root: KubeObject): ApiType[] {
  return [...childTypesOf(root), ...(KEEP_REVISIONS.includes(groupKind(root)) ? [REVISIONS] : [])];
}

/** Lists the children of these objects, and the Nodes for a DaemonSet, all at once. What cannot be read is said, not thrown. */
export async function readSurroundings(
  cluster: Cluster,
  roots: KubeObject[],
  cancelled: AbortSignal,
  typesOf: (root: KubeObject) => ApiType[] = typesToPredict,
): Promise<(root: KubeObject | undefined) => Surroundings> {
  const signal = AbortSignal.any([cancelled, AbortSignal.timeout(READ_WITHIN_MS)]);
  const found = new Map<string, KubeObject>();
  const unread = new Map<KubeObject | undefined, string>();
  const hasDaemonSet = roots.some((root) => groupKind(root) === DAEMON_SET);
  const listing = hasDaemonSet ? cluster.list({ type: NODES }, { signal }).catch(() => undefined) : undefined;
  await Promise.all(
    sourcesOf(roots, typesOf).map(async ({ type, namespace, labelSelector, roots: owners }) => {
      // A StatefulSet's spec names its claims.
      const metadataOnly = owners.every(isCustom) && type.kind !== "StatefulSet";
      try {
        const { items } = await cluster.list({ type, namespace }, { labelSelector, metadataOnly, signal });
        for (const item of items) if (!item.metadata.deletionTimestamp) found.set(uidOf(item), item);
      } catch (error) {
        cancelled.throwIfAborted();
        // Without revisions, a changed template is taken to be a new one.
        if (type !== REVISIONS) for (const root of owners) unread.set(root, whyUnread(type, error));
      }
    }),
  );
  const nodes = (await listing)?.items;
  cancelled.throwIfAborted();
  const forest = new Forest(found.values());
  return (root) => ({ forest, nodes, unread: unread.get(root) });
}
