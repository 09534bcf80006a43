import { deferred, type JsonObject, type Resource, valueAt, withValue } from "@fairlead/model";
import * as z from "zod";
import { namespaceSchema } from "../field-schemas.ts";

const entriesSchema = z.record(z.string(), z.string()).optional();

export const extensionsSchema = deferred(() =>
  z.array(
    z.discriminatedUnion("kind", [
      z.strictObject({
        kind: z.literal("kubernetesNamespace"),
        kubernetesNamespace: z.strictObject({ namespace: namespaceSchema.describe("The targets' namespace.") }),
      }),
      z.strictObject({
        kind: z.literal("kubernetesMetadata"),
        kubernetesMetadata: z.strictObject({
          labels: entriesSchema.describe("Added to every Kubernetes resource that lacks the key."),
          annotations: entriesSchema.describe("Added to every Kubernetes resource that lacks the key."),
        }),
      }),
    ]),
  ),
);

export interface Extended {
  extensions?: z.infer<typeof extensionsSchema>;
}

export function extendedNamespace({ extensions = [] }: Extended): string | undefined {
  return extensions.findLast((extension) => extension.kind === "kubernetesNamespace")?.kubernetesNamespace.namespace;
}

/** Later levels beat earlier ones, and a resource's own value beats them all. */
export function extendMetadata(resources: Resource[], levels: Extended[]): Resource[] {
  const blocks = levels
    .flatMap(({ extensions = [] }) => extensions)
    .flatMap((extension) => (extension.kind === "kubernetesMetadata" ? [extension.kubernetesMetadata] : []));
  if (blocks.length === 0) return resources;
  const extend = (object: JsonObject, field: "labels" | "annotations"): JsonObject => {
    const path = ["metadata", field];
    const entries = Object.assign({}, ...blocks.map((block) => block[field]), valueAt(object, path));
    return Object.keys(entries).length > 0 ? withValue(object, path, entries) : object;
  };
  return resources.map((resource) =>
    resource.type === "Kubernetes"
      ? { ...resource, attributes: extend(extend(resource.attributes, "labels"), "annotations") }
      : resource,
  );
}
