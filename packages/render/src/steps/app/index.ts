import { mappingSchema } from "../../field-schemas.ts";
import { defineStepKind } from "../step-kind.ts";

export const app = defineStepKind({
  // Its own schema is large, so it is built and checked only where an app is rendered.
  fields: { app: mappingSchema.describe("A service, job or cron job, described in a few lines.") },
  async render(step, context) {
    const { renderApp } = await import("./render.ts");
    return renderApp(step.app, context);
  },
});
