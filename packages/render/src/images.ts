import { fail, type ImageOverride, type JsonObject, type Spec } from "@fairlead/model";
import { containersOf } from "./resources/containers.ts";
import { withValueAt } from "./values.ts";

const REFERENCE = /^[\w[][\w.:/@+[\]-]*$/;

/** A colon starts a tag only after the last slash. Before it, it starts a registry's port. */
function imageName(reference: string): string {
  return reference.replace(/@.*/, "").replace(/:[^/]*$/, "");
}

/** Reads `NAME=REF` pairs. A later pair for one name wins. */
export function parseImages(pairs: string[]): ImageOverride[] {
  const overrides = new Map<string, ImageOverride>();
  for (const pair of pairs) {
    const [image = "", resultImage = "", ...rest] = pair.split("=").map((part) => part.trim());
    if (rest.length > 0 || !REFERENCE.test(image) || !REFERENCE.test(resultImage) || /[:@/]$/.test(resultImage)) {
      fail("bad-image", `${JSON.stringify(pair)} is not NAME=REF, as in acme/web=acme/web:1.4.2.`);
    }
    if (imageName(image) !== image) {
      fail("bad-image", `Name the image without its tag or digest: ${imageName(image)}=${resultImage}.`);
    }
    overrides.set(image, { image, resultImage });
  }
  return [...overrides.values()];
}

/** `replaced` maps each name that matched to the sorted references that it replaced. The given spec is left alone. */
export function overrideImages(
  spec: Spec,
  overrides: ImageOverride[],
): { spec: Spec; replaced: Map<string, string[]> } {
  const replaced = new Map<string, string[]>();
  if (overrides.length === 0) return { spec, replaced };
  const results = new Map(overrides.map(({ image, resultImage }) => [image, resultImage]));
  const resources = spec.resources.map((resource) => {
    let { attributes } = resource;
    for (const [{ image }, path] of containersOf(resource.attributes)) {
      if (typeof image !== "string") continue;
      const name = imageName(image);
      const result = results.get(name);
      if (result === undefined) continue;
      replaced.set(name, [...new Set(replaced.get(name)).add(image)].sort());
      attributes = withValueAt(attributes, [...path, "image"], result) as JsonObject;
    }
    return attributes === resource.attributes ? resource : { ...resource, attributes };
  });
  return { spec: { ...spec, resources }, replaced };
}
