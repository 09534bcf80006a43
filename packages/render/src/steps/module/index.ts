import { fail, type JsonObject, valueAt } from "@fairlead/model";
import * as z from "zod";
import type { ModuleSettings } from "../../modules/settings.ts";
import { within } from "../../source.ts";
import { defineStepKind } from "../step-kind.ts";

/** It is asked before anything is rendered, since such a target may have no cluster to ask. */
export function isClusterStep(step: object, workspace: { modules?: ModuleSettings } | undefined): boolean {
  return valueAt(step as JsonObject, ["module", "name"]) === "cluster" && !workspace?.modules?.cluster?.path;
}

export const module = defineStepKind({
  fields: {
    module: z
      .looseObject({ name: z.string().min(1).describe("A built-in module, one of the workspace, or a path.") })
      .describe("A module as a step of its own. The other fields are its input."),
  },
  async render(step, context) {
    const { runModule } = await import("../../modules/run.ts");
    const { name: module, ...input } = step.module;
    const { name, source, target, workspace } = context;
    if (isClusterStep(step, workspace?.config) && ("when" in step || "context" in step || !target.createsCluster)) {
      fail("invalid-project", "A cluster step takes no `when` or `context`, and its module's name is written out.");
    }
    return runModule(
      { module, name, key: name, input: input as JsonObject, source: within(source, ["module"]) },
      context,
    );
  },
});
