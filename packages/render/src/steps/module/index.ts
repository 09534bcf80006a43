import type { JsonObject } from "@fairlead/model";
import * as z from "zod";
import { within } from "../../source.ts";
import { defineStepKind } from "../step-kind.ts";

export const module = defineStepKind({
  fields: {
    module: z
      .looseObject({ name: z.string().min(1).describe("A built-in module, one of the workspace, or a path.") })
      .describe("A module as a step of its own. The other fields are its input."),
  },
  async render(step, context) {
    const { runModule } = await import("../../modules/run.ts");
    const { name: module, ...input } = step.module;
    const { name, source } = context;
    return runModule(
      { module, name, key: name, input: input as JsonObject, source: within(source, ["module"]) },
      context,
    );
  },
});
