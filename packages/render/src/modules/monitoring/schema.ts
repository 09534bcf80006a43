import * as z from "zod";
import { textMapSchema } from "../schemas.ts";

export const durationSchema = z.string().regex(/^(?:\d+(?:ms|[ywdhms]))+$/, "must be a duration, such as 30s");

const endpointSchema = z.looseObject({
  port: z.string().optional().describe("The name of a port. Default: `metrics`, else the first."),
  path: z.string().optional().describe("Default: /metrics."),
  scheme: z.enum(["http", "https"]).optional().describe("Default: http."),
  interval: durationSchema.optional().describe("Default: the workspace's, else 30s."),
  scrapeTimeout: durationSchema.optional().describe("Default: the workspace's, else Prometheus's."),
});

const ruleSchema = z
  .strictObject({
    alert: z.string().min(1).optional().describe("The name of an alert."),
    record: z.string().min(1).optional().describe("The name of a recorded series."),
    expr: z.union([z.string().min(1), z.int()], "must be PromQL").describe("PromQL."),
    for: durationSchema.optional().describe("How long an alert is pending."),
    keep_firing_for: durationSchema.optional().describe("How long an alert outlasts its cause."),
    labels: textMapSchema.optional().describe("Added to its series or alerts."),
    annotations: textMapSchema.optional().describe("Added to its alerts."),
  })
  .refine(({ alert, record }) => !alert !== !record, "must have exactly one of: alert, record");

export const prometheusSchema = z.strictObject({
  endpoints: z
    .array(endpointSchema)
    .optional()
    .describe("What is scraped. Any field of the operator's endpoints works."),
  rules: z.array(ruleSchema).optional().describe("Alerting and recording rules."),
});

export type Endpoint = z.infer<typeof endpointSchema>;
