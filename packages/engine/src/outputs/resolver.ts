import { fail, type PlanInput, type Resolver, type Spec } from "@fairlead/model";
import type { Binding } from "../job.ts";
import { References } from "../references.ts";
import { parseOutput } from "./order.ts";

/**
 * References whose `output://` values are those of the moment: as planned, or as applied once the step has run.
 * The outputs of a step in `waiting` are not known.
 */
export function referencesFor(
  { runtime, sources }: Binding,
  input: PlanInput,
  waiting: ReadonlySet<string> = new Set(),
): References {
  const output: Resolver = async (reference) => {
    const { step, name } = parseOutput(reference);
    if (waiting.has(step)) return undefined;
    const own: Spec = {
      steps: input.spec.steps.filter((candidate) => candidate.name === step),
      resources: input.spec.resources.filter((resource) => resource.step === step),
    };
    const { spec, pending } = await references.resolve(own);
    for (const resource of spec.resources) runtime.learnSecrets(resource, input.masker);
    const outputs = pending.size === 0 ? await runtime.outputsOf?.(step, { ...input, spec }) : undefined;
    if (outputs && !outputs.has(name)) {
      const names = [...outputs.keys()].join(", ") || "none";
      fail(
        "unknown-output",
        `${reference}: the step ${step} has no such output, or has not been applied. It has: ${names}.`,
      );
    }
    return outputs?.get(name);
  };
  const references = new References({ ...sources, resolvers: { ...sources.resolvers, output } }, input.masker);
  return references;
}
