import { defineStepKind } from "../step-kind.ts";
import { helmSchema } from "./schema.ts";

export const helm = defineStepKind({
  fields: { helm: helmSchema.describe("A chart that Helm renders and Fairlead applies.") },
  async render(step, context) {
    const { renderChart } = await import("./render.ts");
    return renderChart(step.helm, context);
  },
});
