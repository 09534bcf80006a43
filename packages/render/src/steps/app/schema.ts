import * as z from "zod";
import { mappingSchema, pathSchema } from "../../field-schemas.ts";
import { prometheusSchema } from "../../modules/monitoring/schema.ts";
import { ingressSchema } from "../../modules/network/schema.ts";
import {
  dnsNameSchema,
  envVarShape,
  portNumberSchema,
  protocolSchema,
  resourcesSchema,
  textMapSchema,
} from "../../modules/schemas.ts";

const portSchema = z.strictObject({
  name: z
    .string()
    .regex(
      /^(?=.*[a-z])(?!.*--)[a-z0-9](?:[a-z0-9-]{0,13}[a-z0-9])?$/,
      "must be up to 15 lower-case letters, digits and dashes",
    )
    .describe("What probes, the ingress and other apps call it."),
  port: portNumberSchema.describe("The container's port, and the Service's."),
  protocol: protocolSchema.optional().describe("Default: TCP."),
});

const envSchema = z.array(
  z
    .strictObject(envVarShape)
    .refine(({ value, valueFrom }) => value === undefined || !valueFrom, "must not have both value and valueFrom"),
);

const probesSchema = z
  .strictObject({
    liveness: mappingSchema.nullable().describe("A container probe. Default: none."),
    readiness: mappingSchema
      .nullable()
      .describe("A container probe, or null for none. Default: the first TCP port opens."),
    startup: mappingSchema.nullable().describe("A container probe. Default: none."),
  })
  .partial();

const behaviorSchema = z
  .strictObject({
    step: z.int().min(1).describe("The most Pods a minute."),
    delay: z.int().min(0).max(3600).describe("Seconds for which the need must last."),
  })
  .partial();

const podsSchema = z.union([z.int().min(0), z.string().regex(/^\d+%$/)], "must be a number of Pods, or a percentage");

const scaleSchema = z
  .strictObject({
    min: z.int().min(0).describe("The fewest Pods. Default: 1."),
    max: z.int().min(0).describe("The most. Above `min`, an autoscaler sets the number. Default: `min`."),
    targetCPUUtilizationPercentage: z.int().min(1).describe("Of the CPU request. Default: 80."),
    scaleUp: behaviorSchema.describe("Limits on growing."),
    scaleDown: behaviorSchema.describe("Limits on shrinking."),
    disruptionBudget: z
      .strictObject({
        maxUnavailable: podsSchema.optional().describe("Pods that a drain may take at once."),
        minAvailable: podsSchema.optional().describe("Pods that a drain must leave."),
      })
      .refine((budget) => Object.keys(budget).length === 1, "must have exactly one of: maxUnavailable, minAvailable")
      .nullable()
      .describe("Null for none. Default: `maxUnavailable: 1`, where there can be two Pods."),
  })
  .partial();

const querySchema = z
  .strictObject({
    name: z.string().min(1).describe("What reports call it."),
    query: z.string().min(1).describe("PromQL that gives a scalar or an instant vector."),
    min: z.number().optional().describe("The lowest value that passes."),
    max: z.number().optional().describe("The highest value that passes."),
  })
  .refine(({ min, max }) => min !== undefined || max !== undefined, "must have a min or a max");

const canarySchema = z
  .strictObject({
    traffic: z.enum(["replicas", "gateway", "istio"]).describe("What divides the traffic. Default: replicas."),
    step: z.int().min(1).max(100).describe("Percentage points of traffic a step. Default: 25."),
    interval: z.string().describe("How long each step must stay healthy. Default: 5s, or 1m with `prometheus`."),
    prometheus: z
      .strictObject({
        url: z
          .string()
          .regex(/^https?:\/\/[^\s/@?#]+(?:\/[^\s?#]*)?$/, "must be an http or https address with no login or query")
          .describe("As the machine that applies reaches it."),
        queries: z.array(querySchema).min(1).describe("All must pass at the end of each step."),
      })
      .describe("Checks between steps."),
  })
  .partial();

const rolloutSchema = z.strictObject({
  canary: canarySchema.nullable().optional().describe("Ramp each new release. Null for a rolling update."),
});

const secretSchema = z.strictObject({
  type: z.enum(["opaque", "basic", "token", "certificate", "external"]),
  params: z
    .strictObject({ length: z.union([z.int(), z.string().regex(/^\d+$/)], "must be a whole number") })
    .optional(),
  data: z
    .record(z.string().regex(/^[\w.-]+$/, "must be letters, digits, dots, dashes and underscores"), z.string())
    .optional(),
  immutable: z.boolean().optional(),
});

const fileSchema = z
  .strictObject({
    content: z.string(),
    contentFrom: z.string().regex(/^(?:secret|ref):\/\//, "must start with secret:// or ref://"),
    path: pathSchema,
    mode: z.union([z.int().min(0).max(0o777), z.string().regex(/^0?[0-7]{3}$/)], "must be octal, such as 0440"),
  })
  .partial()
  .refine(
    ({ mode: _mode, ...from }) => Object.keys(from).length === 1,
    "must have exactly one of: content, contentFrom, path",
  );

/** What a workspace may set for all its apps. */
export const defaultsSchema = z
  .strictObject({
    registry: z.string().min(1).describe("Put before an image that names no registry."),
    imagePullSecrets: z.array(z.string()).describe("Names of Secrets."),
    env: envSchema.describe("A value may be `secret://NAME/KEY`, `ref://` or `output://`."),
    resources: resourcesSchema.describe("Default: requests of 100m CPU and 128Mi of memory."),
    scale: scaleSchema.describe("How many Pods a service has."),
    labels: textMapSchema.describe("Set on the workload and its Pods."),
    annotations: textMapSchema.describe("Set on the workload and its Pods."),
    podSecurity: z.enum(["baseline", "restricted"]).describe("The Pod Security level to meet. Default: baseline."),
    runAsUser: z.int().min(0).describe("Default: the image's user."),
  })
  .partial();

/** What a target may override. */
const overridable = z
  .strictObject({
    deployMode: z.enum(["latest", "halt"]).describe("`halt` stops all its Pods. Default: latest."),
    probes: probesSchema.describe("Health checks."),
    ingress: ingressSchema.nullable().describe("Routes from outside the cluster."),
    rollout: rolloutSchema.describe("How a service's new release replaces the old. Default: a rolling update."),
    config: mappingSchema.describe("Arrives as variables, and whole in `APP_CONFIG`."),
  })
  .partial();

const dependencySchema = z.strictObject({
  name: z.string().min(1).describe("An app step: `app` or `project/app`."),
  target: z.string().min(1).optional().describe("Its target. Default: the one with this target's name."),
  previewTarget: z
    .string()
    .min(1)
    .optional()
    .describe("Its target, for a preview. Default: `target`, else the preview."),
  port: z.string().min(1).optional().describe("The name of one of its ports. Default: all."),
  ordered: z.boolean().optional().describe("Deploy it first. Default: true."),
});

const { env, resources, scale } = defaultsSchema.shape;

const overrideSchema = z.strictObject({
  name: z.string().describe("A target, a group of targets, or `preview`."),
  ...overridable.shape,
  ingress: ingressSchema.partial().nullable().optional().describe("Merged over the app's. Null for none."),
  env,
  resources,
  scale,
});

export const appSchema = z.strictObject({
  type: z
    .enum(["service", "job", "cron"])
    .optional()
    .describe("Default: cron where there is a `schedule`, else service."),
  image: z.string().regex(/^\S+$/, "must be an image's name").describe("With or without a tag."),
  imageTag: z
    .string()
    .regex(/^(?:\w[\w.-]{0,127}|sha256:[0-9a-f]{64})$/, "must be a tag or a sha256 digest")
    .optional()
    .describe("A tag, or a digest."),
  command: z.array(z.string()).optional().describe("In place of the image's entry point."),
  args: z.array(z.string()).optional().describe("Its arguments."),
  ports: z.array(portSchema).optional().describe("A service that has any gets a Service."),
  serviceAccount: z.string().min(1).optional().describe("An existing account. Without one, Pods get no API token."),
  schedule: z.string().min(1).optional().describe("When a cron job runs."),
  timeZone: z.string().min(1).optional().describe("Of the schedule. Default: the cluster's."),
  ...defaultsSchema.shape,
  ...overridable.shape,
  configs: z
    .array(z.string().regex(/^[A-Za-z][\w-]*$/, "must be letters, digits, dashes and underscores"))
    .optional()
    .describe("Shared configs: the nearest `configs/NAME.yaml`, under `configs/NAME.TARGET.yaml`."),
  secrets: z
    .record(dnsNameSchema, secretSchema)
    .optional()
    .describe("By name: `type`, `data`, `params` and `immutable`."),
  files: z
    .record(z.string().regex(/^(?:\/[^/]+)+$/, "must be the absolute path of a file"), fileSchema)
    .optional()
    .describe("By path in the container: `content`, `contentFrom` or `path`, and `mode`."),
  dependencies: z.array(dependencySchema).optional().describe("Apps whose addresses it gets, and that go first."),
  prometheus: prometheusSchema.optional().describe("Scraping and rules."),
  accessories: z
    .record(dnsNameSchema, z.looseObject({ module: z.string().min(1) }))
    .optional()
    .describe("By name: `module`, and that module's input."),
  targets: z.array(overrideSchema).optional().describe("Overrides for single targets."),
});

export type WrittenApp = z.infer<typeof appSchema>;
export type Dependency = z.infer<typeof dependencySchema>;
export type AppSecret = z.infer<typeof secretSchema>;
export type Scale = z.infer<typeof scaleSchema>;
