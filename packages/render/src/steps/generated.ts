import { fail, type Step } from "@fairlead/model";
import type { StepOutput } from "./step-kind.ts";

type Rendered = StepOutput & Pick<Step, "name" | "dependsOn" | "context"> & { labels: Pick<Step, "tags"> };

/** The steps that a step's modules add, then the step itself, which waits for them. They share its settings. */
export function withGenerated<Own extends Rendered>(own: Own, taken: Set<string>): Own[] {
  const added = (own.generated ?? []).map(({ name, dependsOn, output }): Own => {
    if (taken.has(name)) fail("duplicate-entry", `Its module adds the step ${name}, a name that is taken. Rename one.`);
    taken.add(name);
    const isTerraform = output.type === "Terraform";
    return {
      ...own,
      ...{ patches: [], generated: undefined, ...output, name, namespace: output.namespace ?? own.namespace },
      dependsOn: [...own.dependsOn, ...dependsOn],
      context: isTerraform ? undefined : own.context,
      labels: { ...own.labels, tags: [...(own.labels.tags ?? []), own.name] },
    };
  });
  return [...added, { ...own, dependsOn: [...own.dependsOn, ...added.map(({ name }) => name)] }];
}

/** Such a step is left out of the spec, so that it needs no cluster. Others wait for those that it generated. */
export function onlyGenerates({ generated = [], manifests }: StepOutput): boolean {
  return generated.length > 0 && manifests.length === 0;
}
