import * as z from "zod";
import { envVarShape, textMapSchema } from "../modules/schemas.ts";

export const patcherSchema = z
  .strictObject({
    environments: z
      .array(z.strictObject({ ...envVarShape, remove: z.literal(true).optional().describe("Take it out.") }))
      .describe("Set in every container of each workload."),
    labels: textMapSchema.describe("Set on each workload."),
    annotations: textMapSchema.describe("Set on each workload."),
    podLabels: textMapSchema.describe("Set on each workload's Pods."),
    podAnnotations: textMapSchema.describe("Set on each workload's Pods."),
    jsonPatcher: z
      .record(
        z.string(),
        z.strictObject({
          type: z.enum(["JSONPatch", "MergePatch"]),
          payload: z.union(
            [z.array(z.unknown()), z.record(z.string(), z.unknown()), z.string()],
            "must be a list of operations, a mapping, or either as JSON text",
          ),
        }),
      )
      .describe("By resource id: `type` (`JSONPatch` or `MergePatch`) and `payload`."),
  })
  .partial();
