import * as z from "zod";
import { mappingSchema, namespaceSchema, pathSchema } from "../../field-schemas.ts";

export const helmSchema = z.strictObject({
  chart: pathSchema.describe(
    "A folder or .tgz in the checkout, a chart's name in `repo`, or an oci:// or https:// URL.",
  ),
  repo: z
    .string()
    .regex(/^(?:https?|oci):\/\//, "must start with https://, http:// or oci://")
    .optional()
    .describe("The address of a chart repository."),
  version: z.string().min(1).optional().describe("A remote chart's version or range. Default: the newest."),
  name: z.string().min(1).optional().describe("The release name. Default: the step's name."),
  namespace: namespaceSchema.optional().describe("The release's namespace. Default: the target's."),
  values: mappingSchema.optional().describe("Merged over `valuesFiles`."),
  valuesFiles: z.array(pathSchema).optional().describe("Values files. Later ones win."),
  skipCrds: z.boolean().optional().describe("Leave out the chart's crds/ folder. Default: false."),
  plainHttp: z.boolean().optional().describe("Reach OCI registries without TLS. Default: false."),
  credentials: z
    .strictObject({
      usernameEnv: z.string().min(1).describe("The environment variable that holds the user name."),
      passwordEnv: z.string().min(1).describe("The environment variable that holds the password or token."),
    })
    .optional()
    .describe("For a private repository or registry. Default: Helm's own logins."),
});

export type HelmConfig = z.infer<typeof helmSchema>;
