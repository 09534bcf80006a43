import type { KubeObject } from "@fairlead/kube";
import { type Json, type ObjectChange, phrased, valueAt, withValue } from "@fairlead/model";
import { troubleOf } from "../health/pods.ts";
import { builtInHealth } from "../health/rules.ts";
import { listAt } from "../visible.ts";

/** The little that is kept of one version of an object. It holds no value of its spec but the replica count. */
export interface Facts {
  terminating: boolean;
  generation?: number;
  observed?: Json;
  replicas?: Json;
  node?: Json;
  phase?: Json;
  pods?: [ready: Json, all: Json];
  conditions: Map<string, string>;
  trouble?: string;
  failure?: string;
}

export type Words = Pick<ObjectChange, "description" | "phrase" | "failure">;

/** A container's last words are left out, as its log is: they may quote a secret that nothing here knows. */
function containerTroubleOf(pod: KubeObject): string | undefined {
  const silent = ["initContainerStatuses", "containerStatuses"].reduce(
    (object, list) =>
      listAt(pod, ["status", list]).reduce<KubeObject>(
        (rest, status, index) =>
          valueAt(status, ["state", "terminated", "message"])
            ? withValue(rest, ["status", list, index, "state", "terminated", "message"], undefined)
            : rest,
        object,
      ),
    pod,
  );
  const trouble = troubleOf(silent);
  return trouble?.container && trouble.description;
}

export function factsOf(object: KubeObject): Facts {
  const status = (field: string): Json | undefined => valueAt(object, ["status", field]);
  const terminating = object.metadata.deletionTimestamp !== undefined;
  const health = builtInHealth(object);
  const all = status("replicas") ?? status("currentNumberScheduled");
  return {
    terminating,
    generation: object.metadata.generation,
    observed: status("observedGeneration"),
    replicas: valueAt(object, ["spec", "replicas"]),
    phase: status("phase"),
    ...(all !== undefined && { pods: [status("readyReplicas") ?? status("numberReady") ?? 0, all] }),
    conditions: new Map(
      listAt(object, ["status", "conditions"]).map(({ type, status, reason }) => [
        String(type),
        reason ? `${status} (${reason})` : String(status),
      ]),
    ),
    ...(object.kind === "Pod" && { node: valueAt(object, ["spec", "nodeName"]), trouble: containerTroubleOf(object) }),
    // A Pod that is told to stop often ends as Failed.
    ...(health.state === "failed" && !terminating && { failure: health.message }),
  };
}

/** The most telling difference between two versions. */
export function describeUpdate(old: Facts, now: Facts): Words {
  const differs = (field: keyof Facts): boolean =>
    now[field] !== undefined && String(now[field]) !== String(old[field]);
  const isReady = ({ conditions }: Facts): boolean => conditions.get("Ready")?.startsWith("True") === true;
  if (differs("terminating")) return phrased("terminating");
  if (differs("trouble")) return { ...phrased("trouble", now.trouble), failure: true };
  if (differs("failure")) return { ...phrased("failed", now.failure), failure: true };
  if (differs("replicas") && old.replicas !== undefined) return phrased("scaled", old.replicas, now.replicas);
  if (differs("generation")) return phrased("specChanged", now.generation);
  if (isReady(now) !== isReady(old)) return phrased(isReady(now) ? "ready" : "unready");
  if (differs("phase")) return phrased("phase", now.phase);
  if (differs("node")) return phrased("scheduled", now.node);
  if (differs("pods")) return phrased("pods", ...(now.pods ?? []));
  const condition = [...now.conditions].find(([type, state]) => old.conditions.get(type) !== state);
  if (condition) return phrased("condition", ...condition);
  return differs("observed") ? phrased("observed", now.observed) : phrased("updated");
}

/** An object may be in trouble already when it is first seen. */
export function describeCreation({ trouble }: Facts): Words {
  return trouble ? { ...phrased("trouble", trouble), failure: true } : phrased("created");
}
