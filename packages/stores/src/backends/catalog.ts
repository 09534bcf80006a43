import { type Cluster, SECRET_TYPE } from "@fairlead/kube";
import type { TargetRef } from "@fairlead/model";
import { STORE_LABEL } from "./kubernetes.ts";

/** The targets, of any repository, that keep releases in this namespace. */
export async function listStoredTargets(
  cluster: Cluster,
  namespace: string,
  signal: AbortSignal,
): Promise<TargetRef[]> {
  const { items } = await cluster.list(
    { type: SECRET_TYPE, namespace },
    { labelSelector: STORE_LABEL, metadataOnly: true, signal },
  );
  return [...new Set(items.map(({ metadata }) => metadata.annotations?.[STORE_LABEL] ?? ""))].flatMap((name) => {
    const [project, target] = name.split("/");
    return project && target ? { project, target } : [];
  });
}
