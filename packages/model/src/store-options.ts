import * as z from "zod";

export const backendSchema = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("kubernetes"),
    configs: z
      .strictObject({
        namespace: z.string().optional().describe("Holds releases and locks. Default: fairlead-system."),
      })
      .optional(),
  }),
]);

export type BackendConfig = z.infer<typeof backendSchema>;

/** The namespace that holds the backend's records. It is never pruned. */
export function releaseNamespace(backend: BackendConfig): string {
  return backend.configs?.namespace ?? "fairlead-system";
}
