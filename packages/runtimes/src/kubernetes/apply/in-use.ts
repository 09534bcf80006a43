import { type KubeObject, POD_TYPE, unlessForbidden } from "@fairlead/kube";
import { groupKind, memo, valueAt } from "@fairlead/model";
import { configurationUsedBy, mayBelongTo } from "../health/pods.ts";
import { runsPods } from "../health/rules.ts";
import type { Outcome } from "../plan/outcome.ts";
import type { Survey } from "../plan/survey.ts";

/**
 * Finds a running Pod that could not restart without a ConfigMap or Secret that has left the spec. A rollout that
 * nobody awaited, or one that is held back by a partition, leaves such Pods.
 */
export function userFinder(
  outcomes: Outcome[],
  { cluster }: Survey,
  signal: AbortSignal,
): (object: KubeObject) => Promise<string | undefined> {
  const podsByNamespace = new Map<string | undefined, Promise<KubeObject[]>>();
  const runningPods = async (namespace: string | undefined): Promise<KubeObject[]> => {
    const workloads = outcomes.flatMap(({ item: { object }, live }) =>
      live && runsPods(object) && object.metadata.namespace === namespace ? { ...object, metadata: live.metadata } : [],
    );
    if (workloads.length === 0) return [];
    const { items } = await cluster
      .list({ type: POD_TYPE, namespace }, { signal })
      .catch(unlessForbidden({ items: [] }));
    return items
      .filter((pod) => valueAt(pod, ["status", "phase"]) === "Running" && !pod.metadata.deletionTimestamp)
      .filter((pod) => workloads.some((workload) => mayBelongTo(pod, workload)));
  };
  const stillWanted = (kind: "ConfigMap" | "Secret", { name, namespace }: KubeObject["metadata"]): boolean =>
    outcomes.some(
      ({ item: { object } }) =>
        runsPods(object) && object.metadata.namespace === namespace && configurationUsedBy(object, kind).includes(name),
    );
  return async (object) => {
    const [kind, { name, namespace }] = [groupKind(object), object.metadata];
    // Where the spec itself still names it, no rollout would ever end its use.
    if ((kind !== "ConfigMap" && kind !== "Secret") || stillWanted(kind, object.metadata)) return undefined;
    const pods = await memo(podsByNamespace, namespace, () => runningPods(namespace));
    return pods.find((pod) => configurationUsedBy(pod, kind).includes(name))?.metadata.name;
  };
}
