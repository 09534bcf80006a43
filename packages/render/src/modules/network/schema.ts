import * as z from "zod";
import { namespaceSchema } from "../../field-schemas.ts";
import { textMapSchema } from "../schemas.ts";

const LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?";
const hostSchema = z
  .string()
  .regex(new RegExp(`^(?:\\*\\.)?${LABEL}(?:\\.${LABEL})*$`), "must be a lower-case host name");

/** How traffic comes in. It is usually the workspace's to say. */
export const routingSchema = z
  .strictObject({
    type: z.enum(["Ingress", "HTTPRoute"]).describe("Default: HTTPRoute where there is a `gateway`, else Ingress."),
    className: z.string().min(1).describe("The Ingress's class. Default: the cluster's."),
    tlsSecretName: z.string().min(1).describe("The Secret with the Ingress's certificate."),
    gateway: z
      .strictObject({
        name: z.string().min(1).describe("The Gateway's name."),
        namespace: namespaceSchema.optional().describe("Default: the app's."),
        httpListener: z.string().min(1).optional().describe("Redirects under `requireHttps`. Default: http."),
        httpsListener: z.string().min(1).optional().describe("Serves under `requireHttps`. Default: https."),
      })
      .describe("The parent of the HTTPRoute."),
    requireHttps: z.boolean().describe("Redirect HTTP to HTTPS. Default: false."),
    annotations: textMapSchema.describe("Set on the Ingress or HTTPRoute."),
  })
  .partial();

export const ingressSchema = z.strictObject({
  hosts: z.array(hostSchema).min(1).describe("The host names that lead to the app."),
  paths: z.array(z.string().regex(/^\//, "must start with /")).min(1).optional().describe("Prefixes. Default: /."),
  port: z.string().optional().describe("The name of a port. Default: the first that is TCP."),
  ...routingSchema.shape,
});

export type Ingress = z.infer<typeof ingressSchema>;
