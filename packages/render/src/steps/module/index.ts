import { fail, type JsonObject, type Target, valueAt } from "@fairlead/model";
import * as z from "zod";
import type { ModuleSettings } from "../../modules/settings.ts";
import { within } from "../../source.ts";
import { defineStepKind } from "../step-kind.ts";

type Workspace = { modules?: ModuleSettings } | undefined;

function usesBuiltIn(module: string, step: object, workspace: Workspace): boolean {
  return valueAt(step as JsonObject, ["module", "name"]) === module && !workspace?.modules?.[module]?.path;
}

export function terraformStepOf(name: string): string {
  return `${name}.terraform`;
}

/** It is asked before anything is rendered, since such a target may have no cluster to ask. */
export function clusterStepsOf(steps: { name: string }[], workspace: Workspace): Pick<Target, "createsCluster"> {
  const using = (module: string): string[] =>
    steps.filter((step) => usesBuiltIn(module, step, workspace)).map(({ name }) => terraformStepOf(name));
  const [cluster] = using("cluster");
  return cluster ? { createsCluster: [cluster, ...using("nodepool")] } : {};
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
    if (usesBuiltIn("cluster", step, workspace?.config)) {
      if ("when" in step || "context" in step || !target.createsCluster) {
        fail("invalid-project", "A cluster step takes no `when` or `context`, and its module's name is written out.");
      }
      if (target.createsCluster[0] !== terraformStepOf(name)) {
        fail("invalid-project", "A target deploys to one cluster. Make this one with another target or project.");
      }
    }
    return runModule(
      { module, name, key: name, input: input as JsonObject, source: within(source, ["module"]) },
      context,
    );
  },
});
