import { type ApplyContext, leavesOf, Masker, type PlanInput, type TerraformConfiguration } from "@fairlead/model";
import type { StepPlan } from "./step-plan.ts";
import { blobName } from "./stored.ts";

/**
 * The program does not know that a plain variable was given a secret, and its state holds that after the secret store
 * has forgotten it. So `secrets` lists those in `vars`, and the earlier ones that the state still had.
 */
type LastApplied = TerraformConfiguration & { secrets?: string[] };

/** The configuration that was last applied. The masker learns its secrets. */
export async function readLastApplied(
  step: string,
  { backend, masker }: Pick<PlanInput, "backend" | "masker">,
): Promise<LastApplied | undefined> {
  const found = (await backend.readBlob(blobName(step, "configuration"))) as LastApplied | undefined;
  for (const secret of found?.secrets ?? []) masker.add(secret);
  return found;
}

function isIn(text: string, secret: string): boolean {
  const masker = new Masker();
  masker.add(secret);
  return masker.text(text) !== text;
}

export async function writeLastApplied(
  { step, configuration, module }: StepPlan,
  input: PlanInput,
  blobs: ApplyContext["blobs"],
): Promise<void> {
  const { secrets: earlier = [] } = (await readLastApplied(step, input)) ?? {};
  const given = new Set<string>();
  for (const { leaf } of leavesOf(configuration.vars, () => true)) {
    input.masker.text(String(leaf), (hidden) => {
      given.add(hidden);
      return "";
    });
  }
  const retired = earlier.filter((secret) => !given.has(secret));
  const { text = "" } = retired.length > 0 ? await module.readState(input.signal) : {};
  const secrets = [...given, ...retired.filter((secret) => isIn(text, secret))];
  await blobs.writeBlob(blobName(step, "configuration"), { ...configuration, secrets });
}
