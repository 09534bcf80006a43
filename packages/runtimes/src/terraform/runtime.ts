import { type Allowance, type Backend, once, type Runtime } from "@fairlead/model";
import { compareConfigurations, learnConfigurationSecrets } from "./configuration.ts";

/** What the runtime needs of the run. */
export interface TerraformHost {
  backend(): Backend;
  /** The repository's root. */
  root: string;
  /** Run nothing. */
  untrusted: boolean;
  allow?: Allowance;
  /** `cleanUp` is called when the run ends. */
  onClose(cleanUp: () => void): void;
}

export function terraformRuntime(host: TerraformHost): Runtime {
  const load = once(() => import("./lane.ts"));
  return {
    async prepare(target, { resources }, signal) {
      // Under an earlier name, the state would be in another place.
      if (!host.untrusted) (await load()).startAhead(resources, host, target.previousNames.length === 0, signal);
    },
    plan: async (input) => (await load()).planLane(host, input),
    outputsOf: async (step, input) => (await load()).outputsOf(step, host, input),
    health: async (spec, masker, signal) => (await load()).reportHealth(host, spec, masker, signal),
    compare: (before, after) => compareConfigurations(before, after, "Terraform is not run offline"),
    learnSecrets: learnConfigurationSecrets,
  };
}
