import { deferred, once } from "@fairlead/model";
import * as z from "zod";
import { chartFields, flag } from "../helm/schema.ts";

/** What the runtime acts on. */
export const operationSchema = once(() =>
  z.object({
    atomic: flag("Have Helm undo an install or upgrade that fails."),
    cleanupOnFail: flag("Have Helm delete what a failed upgrade created."),
    createNamespace: flag("Create `namespace` if it is missing. The target's own is always created."),
    description: z.string().min(1).optional().describe("Shown by `helm history`."),
    disableOpenapiValidation: flag("Have Helm skip its check against the cluster's OpenAPI schema."),
    disableWebhooks: flag("Run none of the chart's hooks."),
    forceUpdate: flag("Send whole objects in place of patches."),
    maxHistory: z.int().min(0).optional().describe("How many revisions Helm keeps; 0 is all. Default: Helm's 10."),
    recreatePods: flag("Delete the workloads' Pods at each upgrade. Helm 3 only."),
    renderSubchartNotes: flag("Put the subcharts' notes in `helm get notes` too."),
    replace: flag("Reuse the name of someone else's release that is uninstalled or never succeeded."),
    skipAwait: flag("Do not wait for readiness, unless `atomic` is set."),
    timeout: z
      .int()
      .positive()
      .optional()
      .describe("Seconds for each of Helm's waits. Default: what is left of the run's."),
    waitForJobs: flag("Wait for Jobs to complete too."),
  }),
);

export const helmReleaseSchema = deferred(() =>
  z.strictObject({
    ...chartFields(),
    ...operationSchema().shape,
    disableCRDHooks: flag("Only Helm 2 had CRD hooks, so true is an error."),
    resetValues: flag("Start from the chart's values even with `reuseValues`. Without that, it always does."),
    reuseValues: flag("Merge this step's values over those of the deployed revision."),
  }),
);

export type HelmReleaseConfig = z.infer<typeof helmReleaseSchema>;
