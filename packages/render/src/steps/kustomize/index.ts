import { pathSchema } from "../../field-schemas.ts";
import { defineStepKind } from "../step-kind.ts";

export const kustomize = defineStepKind({
  fields: { kustomize: pathSchema.describe("A folder with a kustomization.yaml.") },
  async render(step, context) {
    const { checkout, directory, once } = context;
    const folder = checkout.resolve(directory, step.kustomize);
    const { build } = await import("./build.ts");
    return { manifests: await once(["kustomize", checkout.root, folder], () => build(folder, context)) };
  },
});
