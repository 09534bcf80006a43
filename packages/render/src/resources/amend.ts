import type { Resource } from "@fairlead/model";
import type { PatchedStep } from "../patches/apply.ts";
import { type Extended, extendMetadata } from "../project/extensions.ts";
import type { OnSecret } from "../secrets.ts";

/** What follows rendering: the steps' patches, then the metadata of extensions. */
export async function amendResources(
  resources: Resource[],
  steps: PatchedStep[],
  levels: Extended[],
  onSecret: OnSecret,
): Promise<Resource[]> {
  const patching = steps.filter(({ patches = [] }) => patches.length > 0);
  if (patching.length === 0) return extendMetadata(resources, levels);
  const { applyPatches } = await import("../patches/apply.ts");
  return extendMetadata(applyPatches(resources, patching, onSecret), levels);
}
