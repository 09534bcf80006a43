import type { Cluster } from "@fairlead/kube";
import type { Runtime } from "@fairlead/model";
import { kubernetesRuntime } from "../kubernetes/runtime.ts";
import { isFromCrds } from "./marks.ts";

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
