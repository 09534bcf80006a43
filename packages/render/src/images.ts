import {
  type FixedImage,
  fail,
  formatPath,
  groupOf,
  hasTag,
  type ImageOverride,
  type ImageSelector,
  type IndexPath,
  isInFolder,
  type Json,
  type JsonObject,
  parseId,
  type Resource,
  type Spec,
  type Step,
  withValue,
} from "@fairlead/model";
import { fixedImageSchema, IMAGE_REFERENCE } from "./project/fleet-schema.ts";
import { findingsOf } from "./project/validate.ts";
import { containersOf } from "./resources/containers.ts";

/** A container of a spec. */
export interface Slot {
  resource: Resource;
  step?: Step;
  path: IndexPath;
  container: string;
  /** Its image, as the step rendered it. */
  written: string;
}

/** A colon starts a tag only after the last slash. Before it, it starts a registry's port. */
export function imageName(reference: string): string {
  return reference.replace(/@.*/, "").replace(/:[^/]*$/, "");
}

/** Reads `NAME=REF` pairs. A later pair for one name wins. */
export function parseImages(pairs: string[]): ImageOverride[] {
  const overrides = new Map<string, ImageOverride>();
  for (const pair of pairs) {
    const [image = "", resultImage = "", ...rest] = pair.split("=").map((part) => part.trim());
    if (rest.length > 0 || !IMAGE_REFERENCE.test(image) || !IMAGE_REFERENCE.test(resultImage)) {
      fail("bad-image", `${JSON.stringify(pair)} is not NAME=REF, as in acme/web=acme/web:1.4.2.`);
    }
    if (imageName(image) !== image) {
      fail("bad-image", `Name the image without its tag or digest: ${imageName(image)}=${resultImage}.`);
    }
    overrides.set(image, { image, resultImage });
  }
  return [...overrides.values()];
}

/** Checks a list of fixed images that came from `origin`, which is not a fairlead.yaml. */
export function checkImages(list: unknown, origin: string): FixedImage[] {
  const [first] = findingsOf(fixedImageSchema.array(), list as Json);
  return first
    ? fail("bad-image", `${origin}: ${formatPath(["images", ...first.path])} ${first.message}`)
    : (list as FixedImage[]);
}

export function slotsIn(object: JsonObject): Pick<Slot, "path" | "container" | "written">[] {
  return containersOf(object).flatMap(([{ image, name }, path]) =>
    typeof image === "string" ? { path, container: String(name ?? ""), written: image } : [],
  );
}

export function slotsOf({ steps, resources }: Spec): Slot[] {
  const byName = new Map(steps.map((step) => [step.name, step]));
  return resources.flatMap((resource) =>
    slotsIn(resource.attributes).map((slot) => ({ ...slot, resource, step: byName.get(resource.step) })),
  );
}

export function objectOf({ resource }: Slot): Required<NonNullable<ImageSelector["object"]>> {
  const { apiVersion, kind, name, namespace = "" } = parseId(resource.id);
  return { group: groupOf(apiVersion), version: apiVersion.replace(/.*\//, ""), kind, name, namespace };
}

/** `renamed` is what fairlead.yaml turns the written image into. Either name selects the container. */
export function selectsSlot(selector: ImageSelector, slot: Slot, renamed: string = slot.written): boolean {
  if (selector.image !== imageName(slot.written) && selector.image !== imageName(renamed)) return false;
  const { namespace, deployment, container, deployTags, deploymentDir } = selector;
  const { step = { name: slot.resource.step, deploymentDir: undefined } } = slot;
  const object = objectOf(slot);
  const fits = (wanted: string | undefined, actual: string): boolean => wanted === undefined || wanted === actual;
  return (
    fits(namespace, object.namespace) &&
    fits(deployment, `${object.kind}/${object.name}`) &&
    fits(container, slot.container) &&
    Object.entries(object).every(([field, actual]) => fits(selector.object?.[field as keyof typeof object], actual)) &&
    (!deployTags?.length || deployTags.some((tag) => hasTag(step, tag))) &&
    (deploymentDir === undefined || isInFolder(step, deploymentDir))
  );
}

/** The spec with these images in these of its containers. It copies only what changes. */
export function withImages(spec: Spec, images: Iterable<[Slot, string]>): Spec {
  const changed = new Map<Resource, JsonObject>();
  for (const [{ resource, path, written }, image] of images) {
    if (image === written) continue;
    changed.set(resource, withValue(changed.get(resource) ?? resource.attributes, [...path, "image"], image));
  }
  if (changed.size === 0) return spec;
  const resources = spec.resources.map((resource) => {
    const attributes = changed.get(resource);
    return attributes ? { ...resource, attributes } : resource;
  });
  return { ...spec, resources };
}
