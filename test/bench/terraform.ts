import { match } from "node:assert";
import { scratchProject } from "../rig/index.ts";
import { localProviders, providers, steps } from "../terraform/infra.ts";
import { type CommandLine, timeProcess } from "./measure.ts";
import type { Contender, Scenario } from "./scenarios.ts";
import { ours } from "./tools.ts";

const RESOURCES = 200;

/** Each run starts from a fresh checkout, as in CI, with the provider on the disk already. */
function planning(name: string, command: CommandLine, expected: RegExp): Contender {
  return {
    name,
    prepare: async () => async (kubeconfig) => {
      const { directory } = scratchProject({
        "fairlead.yaml": { name: "bench", targets: { main: {} }, ...steps() },
        "infra/main.tf": `${providers("random")}resource "random_pet" "each" { count = ${RESOURCES} }\n`,
      });
      const run = await timeProcess(
        ["env", `TF_CLI_CONFIG_FILE=${localProviders()}`, ...command],
        directory,
        kubeconfig,
      );
      match(run.output, expected);
      return run;
    },
  };
}

export const TERRAFORM: Scenario = {
  key: "terraform",
  title: `plan, ${RESOURCES} new Terraform resources`,
  goals: [0.8, 0.8],
  contenders: [
    planning("fairlead", ours().plan as CommandLine, new RegExp(`random_pet +${RESOURCES} `)),
    planning(
      "tofu init, plan",
      ["sh", "-c", "cd infra && tofu init && tofu plan -out=plan"],
      new RegExp(`${RESOURCES} to add`),
    ),
  ],
};
