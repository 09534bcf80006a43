import * as z from "zod";
import { mappingSchema, namespaceSchema } from "../../field-schemas.ts";
import { awsSchema, cidrsSchema, subnetIdsSchema } from "../aws/configuration.ts";
import { dnsNameSchema } from "../schemas.ts";

const text = z.string().min(1);

const componentSchema = z.strictObject({
  name: dnsNameSchema,
  version: text.optional(),
  chart: text.optional(),
  repo: text.optional(),
  namespace: namespaceSchema.default("kube-system"),
});

export const clusterSchema = z.strictObject({
  ...awsSchema.pick({ cloud: true, region: true }).shape,
  clusterName: z
    .string()
    .regex(/^[A-Za-z\d][\w-]{0,99}$/, "must be up to 100 letters, digits, dashes and underscores")
    .optional(),
  kubeVersion: z.string().regex(/^1\.\d+$/, 'must be a minor version in quotes, such as "1.34"'),
  enableIpv6: z.boolean().optional(),
  aws: z
    .strictObject({
      vpcCidr: z.cidrv4().refine((cidr) => /\/(?:1[6-9]|2[0-2])$/.test(cidr), "must be a range from /16 to /22"),
      availabilityZone: z
        .array(z.string().regex(/^[a-z][a-z\d-]+$/, "must be a zone's name"))
        .min(2)
        .max(4),
      topology: z.enum(["public", "public_private"]),
      vpcId: text,
      subnetIds: subnetIdsSchema,
      adminGroups: z.array(text).min(1),
      publicAccessCidrs: cidrsSchema,
    })
    .partial(),
  targets: z.array(namespaceSchema).default([]),
  components: z.array(componentSchema).default([]),
  componentConfig: z.record(z.string(), mappingSchema).default({}),
});

export type ClusterSpec = z.infer<typeof clusterSchema>;
export type Component = z.infer<typeof componentSchema>;
