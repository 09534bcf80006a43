import { fail } from "@fairlead/model";
import { orNone, selectorOf } from "./pod.ts";
import type { Scale } from "./schema.ts";
import type { App } from "./settings.ts";

const DEFAULT_CPU_PERCENTAGE = 80;

function rulesOf({ step, delay }: NonNullable<Scale["scaleUp"]>): object {
  return {
    stabilizationWindowSeconds: delay,
    policies: step === undefined ? undefined : [{ type: "Pods", value: step, periodSeconds: 60 }],
  };
}

function autoscaler({ name, scale = {} }: App, minReplicas: number, maxReplicas: number): object {
  const { targetCPUUtilizationPercentage: averageUtilization = DEFAULT_CPU_PERCENTAGE, scaleUp, scaleDown } = scale;
  return {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name },
      minReplicas,
      maxReplicas,
      metrics: [{ type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization } } }],
      behavior: orNone({
        ...(scaleUp && { scaleUp: rulesOf(scaleUp) }),
        ...(scaleDown && { scaleDown: rulesOf(scaleDown) }),
      }),
    },
  };
}

function disruptionBudget(app: App, budget: object): object {
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: app.name },
    // Or a Pod that keeps crashing would block a drain for good.
    spec: { selector: { matchLabels: selectorOf(app) }, ...budget, unhealthyPodEvictionPolicy: "AlwaysAllow" },
  };
}

/** `replicas` is absent where an autoscaler sets it. */
export function scaleOf(app: App): { replicas?: number; objects: object[] } {
  const { scale = {} } = app;
  const { min = Math.min(1, scale.max ?? 1), max = min } = scale;
  if (max < min) fail("invalid-scale", `scale.max is ${max} in this target, which is below its scale.min of ${min}.`);
  if (min === 0 && max > 0)
    fail("invalid-scale", "An autoscaler needs a scale.min of 1. To stop the app, set deployMode: halt.");
  const tuning = (["targetCPUUtilizationPercentage", "scaleUp", "scaleDown"] as const).find((field) => field in scale);
  if (tuning && scale.max === undefined) fail("invalid-scale", `scale.${tuning} needs a scale.max.`);

  const { disruptionBudget: budget = max > 1 ? { maxUnavailable: 1 } : null } = scale;
  const objects = budget ? [disruptionBudget(app, budget)] : [];
  if (app.deployMode === "halt") return { replicas: 0, objects };
  return max > min ? { objects: [...objects, autoscaler(app, min, max)] } : { replicas: min, objects };
}
