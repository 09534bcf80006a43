import { allowanceSchema, type FixedImage, type JsonObject, parseDuration } from "@fairlead/model";
import * as z from "zod";

const text = z.string().min(1);
const name = z
  .string()
  .regex(/^[a-z0-9](?:[a-z0-9.-]{0,61}[a-z0-9])?$/, "must be lower-case letters, digits and dashes");

/** In milliseconds. */
const duration = z.string().transform((written, { issues }) => {
  try {
    const milliseconds = parseDuration(written);
    if (milliseconds >= 1000) return milliseconds;
    issues.push({ code: "custom", input: written, message: "must be at least 1s" });
  } catch (error) {
    issues.push({ code: "custom", input: written, message: `cannot be used: ${(error as Error).message}` });
  }
  return z.NEVER;
});

const sourceRef = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("GitRepository"),
    name: z.string().regex(/^[\w.-]+\/[\w.-]+$/, "must be OWNER/REPOSITORY"),
    branch: z
      .string()
      .regex(/^(?!-|.*\.\.)[^\s:?*[\\~^]+$/, "must be the name of a branch")
      .default("main"),
    url: text.optional(),
  }),
  z.strictObject({
    kind: z.literal("Bucket"),
    name: text,
    prefix: text.optional(),
    endpoint: text.optional(),
    region: text.optional(),
    forcePathStyle: z.boolean().optional(),
    credentials: z.strictObject({ accessKeyIDEnv: text, accessKeySecretEnv: text }).optional(),
  }),
]);

/** Handed to every run as they are. */
export const runOptions = z
  .strictObject({
    args: z.record(z.string(), z.unknown()) as unknown as z.ZodType<JsonObject>,
    images: z.array(z.custom<FixedImage>()),
    updateImages: z.boolean(),
    registrySecrets: z.array(z.strictObject({ name: text, namespace: text.optional() })),
    dryRun: z.boolean(),
    noWait: z.boolean(),
    forceApply: z.boolean(),
    replaceOnError: z.boolean(),
    forceReplaceOnError: z.boolean(),
    abortOnError: z.boolean(),
    prune: z.boolean(),
    includeTags: z.array(text),
    excludeTags: z.array(text),
    includeDeploymentDirs: z.array(text),
    excludeDeploymentDirs: z.array(text),
    deployMode: z.enum(["full-deploy", "poke-images"]),
    maxParallel: z.int().positive(),
  })
  .partial();

const templateSpec = z
  .strictObject({
    ...runOptions.shape,
    interval: duration,
    retryInterval: duration,
    timeout: duration,
    deployInterval: duration,
    validateInterval: duration,
    kubeConfig: z.union(
      [
        z.strictObject({ secretRef: z.strictObject({ name: text, key: text.default("value") }) }),
        z.strictObject({ file: text }),
      ],
      "must have either `secretRef` with a `name`, or `file`",
    ),
    contexts: z.array(text).min(1),
    renameContexts: z.array(z.strictObject({ oldContext: text, newContext: text })),
    serviceAccountName: z.string().regex(/^(?:[a-z0-9-]+\/)?[a-z0-9.-]+$/, "must be NAME or NAMESPACE/NAME"),
  })
  .partial();

const deployment = z.strictObject({
  ...templateSpec.shape,
  name,
  sourceRef,
  path: z
    .string()
    .refine((path) => !path.startsWith("/") && !path.split("/").includes(".."), "must be a folder of the source")
    .default("."),
  target: text.optional(),
  targetPattern: text.optional(),
  template: z.strictObject({ spec: templateSpec }).optional(),
  dependsOn: z
    .array(z.union([name, z.strictObject({ name }).transform((ref) => ref.name)], "must be the name of a deployment"))
    .default([]),
  suspend: z.boolean().default(false),
  previews: z.boolean().default(false),
  allow: allowanceSchema.default({}),
});

export const configSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: "must be an http or https address" }).optional(),
  concurrency: z.int().positive().default(4),
  drainTimeout: duration.default(20_000),
  deployments: z.array(deployment),
});

export type WrittenDeployment = z.infer<typeof deployment>;
export type SourceRef = z.infer<typeof sourceRef>;
export type GitRef = Extract<SourceRef, { kind: "GitRepository" }>;
export type BucketRef = Extract<SourceRef, { kind: "Bucket" }>;
