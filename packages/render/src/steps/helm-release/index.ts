import { requirePrivilege } from "@fairlead/model";
import { defineStepKind } from "../step-kind.ts";
import { helmReleaseSchema } from "./schema.ts";

export const helmRelease = defineStepKind({
  fields: { helmRelease: helmReleaseSchema.describe("A chart that Helm itself installs, as a Helm release.") },
  async render(step, context) {
    if (!context.untrusted) requirePrivilege(context.allow, "lookup");
    const { renderRelease } = await import("./render.ts");
    return renderRelease(step.helmRelease, context);
  },
});
