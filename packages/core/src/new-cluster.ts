import { digest, FairleadError, fail, keepSteps, type Problem, problem, type Spec, type Target } from "@fairlead/model";

// A target that creates its cluster must work before that exists, and after it is gone.

const KEY_VARIABLE = "FAIRLEAD_BACKEND_KEY";

/** Refuses settings that would keep anything in the cluster. Returns the key of the target's seals. */
export function requireOutside({ backend, context }: Target): string {
  const lead = "This target creates its own cluster, so";
  if (backend.type === "kubernetes") {
    fail("backend-inside", `${lead} its releases cannot be kept there. Give it an s3, oss or local backend.`);
  }
  if (context === undefined) {
    fail("context-unknown", `${lead} the current context is not its own. Set \`context\` to the name it will have.`);
  }
  const key = process.env[KEY_VARIABLE]?.trim();
  if (!key) fail("backend-key-missing", `${lead} its key cannot be kept there. Set ${KEY_VARIABLE}, from age-keygen.`);
  return digest(`seal ${key}`);
}

/** Whether `connect` fails just because the kubeconfig has no such context. */
export function lacksContext(connect: () => unknown): boolean {
  try {
    connect();
    return false;
  } catch (error) {
    const code = error instanceof FairleadError ? error.problems[0]?.code : undefined;
    if (code !== "context-unknown" && code !== "kubeconfig-missing") throw error;
    return true;
  }
}

/**
 * Leaves out the steps that need the new cluster. Once they have been applied, their records need the context too,
 * so a run without it fails, and never takes them for removed.
 */
export function beforeCluster(
  { spec, warnings }: { spec: Spec; warnings: Problem[] },
  { context }: Target,
): { spec: Spec; warnings: Problem[] } {
  const waiting = spec.steps.filter((step) => step.type !== "Terraform" && !step.context).map(({ name }) => name);
  if (waiting.length === 0) return { spec, warnings };
  const stays = (name: string): boolean => !waiting.includes(name);
  const early = spec.steps.find(({ name, dependsOn }) => stays(name) && !dependsOn.every(stays));
  if (early) {
    const remedy = "Make it depend on Terraform steps alone, or move it to another project.";
    fail("cluster-missing", `The step ${early.name} waits for one that needs the new cluster. ${remedy}`);
  }
  const message =
    `These steps are neither planned nor applied until the kubeconfig has the context ${context}: ` +
    `${waiting.join(", ")}. Once the cluster exists, add it with \`aws eks update-kubeconfig\`, and apply again.`;
  const steps = keepSteps(spec.steps, ({ name }) => stays(name));
  return {
    spec: { ...spec, steps, resources: spec.resources.filter(({ step }) => stays(step)) },
    warnings: [...warnings, problem("cluster-missing", message)],
  };
}
