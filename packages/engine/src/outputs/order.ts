import { fail, findCycle, groupBy, type Spec, type Step, schemeOf } from "@fairlead/model";
import { referencesIn } from "../references.ts";

export function parseOutput(reference: string): { step: string; name: string } {
  const [, step, name] = /^output:\/\/([^/]+)\/([^/]+)$/.exec(reference) ?? [];
  return step && name ? { step, name } : fail("bad-reference", `${reference} must read output://step/name.`);
}

/** The spec with each step waiting for the steps whose outputs it uses. */
export function orderedByOutputs(spec: Spec): Spec {
  const charts = spec.steps.flatMap(({ name, recipe }) =>
    recipe ? { step: name, attributes: { values: recipe.values }, place: undefined } : [],
  );
  const uses = [...spec.resources, ...charts].flatMap((user) =>
    referencesIn(user).flatMap(({ reference }) => (schemeOf(reference) === "output" ? { user, reference } : [])),
  );
  if (uses.length === 0) return spec;
  for (const { user, reference } of uses) {
    const { step } = parseOutput(reference);
    if (spec.steps.some(({ name, type }) => name === step && type === "Terraform")) continue;
    fail("bad-reference", `${reference} names ${step}, which is not a terraform step of this target.`, user);
  }
  const byStep = groupBy(uses, ({ user }) => user.step);
  const steps = spec.steps.map((step): Step => {
    const used = (byStep.get(step.name) ?? []).map(({ reference }) => parseOutput(reference).step);
    return { ...step, dependsOn: [...new Set([...step.dependsOn, ...used])] };
  });
  const dependencies = new Map(steps.map(({ name, dependsOn }) => [name, dependsOn]));
  const cycle = findCycle([...dependencies.keys()], (name) => dependencies.get(name) ?? []);
  if (cycle) fail("cycle", `Outputs and dependsOn make a cycle of steps: ${cycle.join(" -> ")}. Break it.`);
  return { ...spec, steps };
}
