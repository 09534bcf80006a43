import { deferred } from "@fairlead/model";
import * as z from "zod";
import { mappingSchema, namespaceSchema } from "../field-schemas.ts";

const text = z.string().min(1);

export const IMAGE_REFERENCE = /^[\w[][\w.:/@+[\]-]*(?<![:@/])$/;

export const fixedImageSchema = deferred(() =>
  z
    .strictObject({
      image: z
        .string()
        .regex(/^(?!.*:[^/]*$)[\w[][\w.:/[\]-]*$/, "must be an image without its tag or digest")
        .describe("An image without its tag or digest."),
      resultImage: z
        .string()
        .regex(IMAGE_REFERENCE, "must be an image reference, as in acme/web:1.4.2")
        .optional()
        .describe("What takes its place."),
      versionFilter: text
        .optional()
        .describe("The tags that `updateImages` chooses from: a range, or `regex:PATTERN`."),
      namespace: namespaceSchema.optional().describe("Only in this namespace."),
      object: z
        .strictObject({ group: z.string(), version: text, kind: text, name: text, namespace: z.string() })
        .partial()
        .optional()
        .describe("Only in objects that match each of these fields."),
      deployment: z
        .string()
        .regex(/^[^/]+\/[^/]+$/, "must be Kind/name, as in Deployment/web")
        .optional()
        .describe("Only in this object, as `Kind/name`."),
      container: text.optional().describe("Only in containers of this name."),
      deployTags: z.array(text).optional().describe("Only in steps with any of these tags."),
      deploymentDir: text.optional().describe("Only in steps whose source is at or below this folder."),
    })
    .refine((entry) => entry.resultImage ?? entry.versionFilter, "needs a resultImage or a versionFilter"),
);

/** Of a project and of a target. */
export const imageSettings = {
  images: z.array(fixedImageSchema).optional().describe("Fixed images. The last that matches a container counts."),
  registrySecrets: deferred(() =>
    z.array(
      z.strictObject({
        name: text.describe("A Secret in the target's cluster."),
        namespace: namespaceSchema.optional().describe("Default: the target's."),
      }),
    ),
  )
    .optional()
    .describe("Logins for `updateImages`."),
};

export const clusterSelectorSchema = z
  .record(text, z.union([z.string(), z.array(z.string()).min(1)], "must be text or a list of text"))
  .describe("Makes a target `NAME-CLUSTER` for each cluster in clusters.yaml that has these labels.");

export const stepSelectors = {
  when: z
    .union([z.boolean(), text], "must be true, false or CEL")
    .optional()
    .describe("CEL. If false, there is no such step."),
  tags: z.array(text).optional().describe("For `includeTags`, `excludeTags` and `deployTags`."),
};

export const clusterSchema = z.strictObject({
  context: text.optional().describe("A kubeconfig context. Default: the cluster's name."),
  labels: z.record(text, z.string()).optional().describe("For selectors. Expressions see them as `target.labels`."),
  args: mappingSchema.optional().describe("Merged over the project's args, and under the target's."),
});
