import * as z from "zod";
import { deferred } from "./deferred-schema.ts";
import { localeOf } from "./trace.ts";

const resourceSelector = () => ({
  group: z.string().optional().describe("Only resources of this API group."),
  kind: z.string().optional().describe("Only resources of this kind."),
  namespace: z.string().optional().describe("Only resources in this namespace."),
  name: z.string().optional().describe("Only resources of this name."),
});

/** How a step's resources are applied. A step's own setting beats its target's, which beats the project's. */
export const stepOptionsSchema = z
  .strictObject({
    forceApply: z.boolean().describe("Take a field that a controller holds. Default: false."),
    replaceOnError: z.boolean().describe("Send the whole object when the server refuses an apply. Default: false."),
    forceReplaceOnError: z.boolean().describe("Delete and recreate an object that cannot be updated. Default: false."),
    noWait: z.boolean().describe("Wait for neither readiness nor hooks. Default: false."),
    prune: z.boolean().describe("Delete resources that leave the spec. Default: true."),
    ignoreFields: deferred(() =>
      z.array(
        z.strictObject({ ...resourceSelector(), paths: z.array(z.string()).min(1).describe("As plans print them.") }),
      ),
    ).describe("Fields that are set when an object is created and left to others from then on."),
    healthPolicy: deferred(() =>
      z.array(
        z.strictObject({
          ...resourceSelector(),
          ready: z.string().describe("CEL over `object`: true once it is healthy."),
          failed: z.string().optional().describe("CEL over `object`: true once waiting is pointless."),
        }),
      ),
    ).describe("Health rules that replace the built-in ones. The first that matches a resource counts."),
  })
  .partial();

/** How a target's releases run. A target's own setting beats the project's. */
export const releaseOptionsSchema = z
  .strictObject({
    abortOnError: z.boolean().describe("Stop all writes at the first one that fails. Default: false."),
    dryRun: z.boolean().describe("Plan in place of every apply, and write nothing. Default: false."),
    onFailure: z.enum(["stop", "rollback"]).describe("What follows a failed apply. Default: stop."),
    maxHistory: z.int().min(2).describe("How many releases are kept. Default: 20."),
    trace: deferred(() =>
      z
        .strictObject({
          enabled: z.boolean().describe("Record and store a trace of each release. Default: true."),
          locale: z
            .string()
            .refine(localeOf, "Use en or zh-CN")
            .describe("The language of `localDescription`: `en` or `zh-CN`."),
          stateEvaluationExpression: z
            .strictObject({
              celExpression: z
                .strictObject({ expression: z.string().describe("CEL over `object`: true once its cycle has ended.") })
                .describe("The test, in CEL."),
            })
            .describe("When a root object's trace ends. Default: on readiness."),
        })
        .partial(),
    ).describe("How releases are traced."),
  })
  .partial();

export const clientSettingsSchema = deferred(() =>
  z
    .strictObject({
      qps: z.number().positive().describe("Requests a second to the cluster. Default: no limit."),
      burst: z.int().positive().describe("Requests that may go at once before `qps` applies. Default: 120."),
      timeout: z.number().positive().describe("Seconds to wait for the answer to one request. Default: 32."),
      concurrency: z.int().positive().describe("Requests in flight to the cluster. Default: 64."),
    })
    .partial(),
);

export type ResourceSelector = { [Key in keyof ReturnType<typeof resourceSelector>]?: string };
export type StepOptions = z.infer<typeof stepOptionsSchema>;
export type ReleaseOptions = z.infer<typeof releaseOptionsSchema>;
export type ClientSettings = z.infer<typeof clientSettingsSchema>;
