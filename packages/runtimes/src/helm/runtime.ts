import type { Cluster } from "@fairlead/kube";
import type { Ledger, Runtime, Target } from "@fairlead/model";
import { kubernetesRuntime } from "../kubernetes/runtime.ts";
import { isFromCrds } from "./marks.ts";

/** Only for a plan that follows at once. Its code loads while the ledger and the discovery are on their way. */
export async function readReleasesAhead(
  cluster: Cluster,
  target: Target,
  reading: Promise<Ledger>,
  signal: AbortSignal,
): Promise<void> {
  const [{ readReleases }, ledger] = await Promise.all([
    import("./plan.ts"),
    reading,
    cluster.resolve("v1", "Namespace"),
  ]);
  await readReleases(cluster, target, ledger, signal);
}

/** A release's objects are Kubernetes objects, so only planning and applying them differs. */
export function helmRuntime(connect: () => Cluster): Runtime {
  const objects = kubernetesRuntime(connect);
  return {
    ...objects,
    plan: async (input) => (await import("./plan.ts")).planReleases(connect(), input),
    compare(before, after) {
      const crds = [before, after].flatMap((spec) => spec.resources.filter((resource) => isFromCrds(resource, spec)));
      const isWritten = (id: string): boolean => !crds.some((resource) => resource.id === id);
      return objects.compare(before, after).filter(({ id, action }) => action === "create" || isWritten(id));
    },
  };
}
