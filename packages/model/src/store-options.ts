import * as z from "zod";
import { deferred } from "./deferred-schema.ts";

const text = (description: string): z.ZodString => z.string().min(1).describe(description);
const address = (description: string): z.ZodString =>
  z
    .string()
    .regex(/^https?:\/\/[^\s/@]+(?:\/\S*)?$/, "must be an http or https URL")
    .describe(description);

export const backendSchema = deferred(() => {
  const keyNamespace = {
    namespace: text("Holds the key, and a note of where the releases are. Default: fairlead-system.").optional(),
  };
  const bucket = {
    bucket: text("It must exist."),
    prefix: z.string().optional().describe("The folder in the bucket."),
    accessKeyID: text("Better left to the environment.").optional(),
    accessKeySecret: text("Better left to the environment.").optional(),
    forcePathStyle: z.boolean().optional().describe("Name the bucket in the path, not in the host. Default: false."),
    ...keyNamespace,
  };
  const endpoint = z
    .string()
    .regex(/^(?:https?:\/\/)?[\w.:[\]-]+(?:\/\S*)?$/, "must be a host, or an http or https URL");

  return z.discriminatedUnion("type", [
    z.strictObject({
      type: z.literal("kubernetes"),
      configs: z
        .strictObject({ namespace: text("Holds releases and locks. Default: fairlead-system.").optional() })
        .optional(),
    }),
    z.strictObject({
      type: z.literal("local"),
      configs: z
        .strictObject({
          path: text("A folder, absolute or from the project's. Default: ~/.fairlead/releases.").optional(),
          ...keyNamespace,
        })
        .optional(),
    }),
    z.strictObject({
      type: z.literal("s3"),
      configs: z.strictObject({
        ...bucket,
        region: text("Default: AWS_REGION, AWS_DEFAULT_REGION, or us-east-1.").optional(),
        endpoint: endpoint.optional().describe("Of a service other than AWS."),
      }),
    }),
    z.strictObject({
      type: z.literal("oss"),
      configs: z.strictObject({
        ...bucket,
        region: text("Default: the one in the endpoint.").optional(),
        endpoint: endpoint.describe("As oss-cn-hangzhou.aliyuncs.com."),
      }),
    }),
  ]);
});

const providers = () => ({
  vault: z.strictObject({
    server: address("As https://vault.example.com:8200."),
    path: text("Where the KV engine is mounted. Default: the first segment of each name.").optional(),
    version: z.enum(["v1", "v2"]).optional().describe("Of the KV engine. Default: v2."),
    oidc: z
      .strictObject({
        role: text("The role to log in as."),
        path: text("Where the JWT method is mounted. Default: jwt.").optional(),
        audience: text("Default: GitHub's, the URL of the repository's owner.").optional(),
      })
      .optional()
      .describe("Log in with the GitHub job's OIDC token, where there is one."),
  }),
  aws: z.strictObject({
    region: text("As us-east-1."),
    profile: text("From the shared AWS files.").optional(),
    endpoint: address("In place of the region's.").optional(),
  }),
  azure: z.strictObject({
    vaultUrl: address("As https://shop.vault.azure.net."),
    tenantId: text("The directory that the client belongs to."),
    environmentType: z
      .enum(["PublicCloud", "USGovernmentCloud", "ChinaCloud", "GermanCloud"])
      .optional()
      .describe("Default: PublicCloud."),
  }),
  alicloud: z.strictObject({
    region: z
      .string()
      .regex(/^[a-z\d-]+$/, "must be a region, such as cn-beijing")
      .describe("As cn-beijing."),
    endpoint: address("In place of the region's.").optional(),
  }),
  viettelcloud: z.strictObject({
    cmpURL: address("Default: VIETTEL_CLOUD_CMP_URL.").optional(),
    projectID: text("Default: VIETTEL_CLOUD_PROJECT_ID.").optional(),
  }),
  onpremises: z.strictObject({
    name: text("Your plug-in: a file from the repository's root, as ./secrets.mjs, or an installed npm package."),
    attributes: z.record(z.string(), z.string()).optional().describe("Handed to the plug-in."),
  }),
  fake: z.strictObject({
    data: z
      .array(
        z.strictObject({
          key: text("The secret's name."),
          value: z.string().optional().describe("Its text."),
          valueMap: z.record(z.string(), z.string()).optional().describe("Its properties."),
          version: z.string().optional().describe("A reference must name it."),
        }),
      )
      .describe("Fixed values, for trials."),
  }),
});

export const secretStoreSchema = deferred(() =>
  z.strictObject({
    provider: z
      .strictObject(providers())
      .partial()
      .refine(
        (chosen) => Object.keys(chosen).length === 1,
        `must hold exactly one of ${Object.keys(providers()).join(", ")}`,
      )
      .describe("Exactly one."),
  }),
);

export type BackendConfig = z.infer<typeof backendSchema>;
export type SecretStoreConfig = z.infer<typeof secretStoreSchema>;
export type ProviderConfig<Name extends keyof SecretStoreConfig["provider"]> = NonNullable<
  SecretStoreConfig["provider"][Name]
>;

export const DEFAULT_BACKEND_NAMESPACE = "fairlead-system";

/** The namespace that holds the backend's records, or its key. It is never pruned. */
export function releaseNamespace(backend: BackendConfig): string {
  return backend.configs?.namespace ?? DEFAULT_BACKEND_NAMESPACE;
}
