import type { ApiType, Cluster, KubeObject } from "@fairlead/kube";
import { groupKind } from "@fairlead/model";
import { childTypesOf, isCustom, REVISIONS, sourcesOf, whyUnread } from "../trace/children.ts";
import { Forest, uidOf } from "../trace/tree.ts";
import type { Surroundings } from "./prediction.ts";

/** A plan is right without its predictions, so it does not wait long for them. */
const READ_WITHIN_MS = 10_000;
const KEEP_REVISIONS = ["StatefulSet.apps", "DaemonSet.apps"];

export function typesToPredict(root: KubeObject): ApiType[] {
  return [...childTypesOf(root), ...(KEEP_REVISIONS.includes(groupKind(root)) ? [REVISIONS] : [])];
}

/** Lists the children of these live objects, all at once. What cannot be read is said, not thrown. */
export async function readSurroundings(
  cluster: Cluster,
  roots: KubeObject[],
  cancelled: AbortSignal,
  typesOf: (root: KubeObject) => ApiType[] = typesToPredict,
): Promise<(root: KubeObject | undefined) => Surroundings> {
  const signal = AbortSignal.any([cancelled, AbortSignal.timeout(READ_WITHIN_MS)]);
  const found = new Map<string, KubeObject>();
  const unread = new Map<KubeObject | undefined, string>();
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
  const forest = new Forest(found.values());
  return (root) => ({ forest, unread: unread.get(root) });
}
