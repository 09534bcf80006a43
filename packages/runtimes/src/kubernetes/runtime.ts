import type { Cluster, KubeObject } from "@fairlead/kube";
import type { Allowance, Runtime } from "@fairlead/model";
import { hasCanary } from "./canary/index.ts";
import { compareSpecs } from "./compare.ts";
import { reportHealth } from "./health/report.ts";
import { planTarget } from "./plan/target.ts";
import { learnSecretValues, secretPaths } from "./secrets.ts";

/** `connect` is called only by the methods that need the cluster. */
export function kubernetesRuntime(connect: () => Cluster, allow?: Allowance): Runtime {
  return {
    plan: (input) => planTarget(connect(), { ...input, allow }),
    compare: compareSpecs,
    health: (...call) => reportHealth(connect(), ...call),
    async steer({ resources }, steering) {
      const ids = resources.flatMap(({ id, attributes }) => (hasCanary(attributes as KubeObject) ? id : []));
      return ids.length > 0 ? (await import("./canary/steer.ts")).steerCanaries(connect(), ids, steering) : [];
    },
    learnSecrets({ attributes }, masker) {
      const { name, namespace } = (attributes as KubeObject).metadata;
      masker.addName(name);
      if (namespace) masker.addName(namespace);
      learnSecretValues(attributes, masker);
      return secretPaths(attributes);
    },
  };
}
