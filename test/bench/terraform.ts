import { match } from "node:assert";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { scratchProject } from "../rig/index.ts";
import { localProviders, providers, startMoto, steps } from "../terraform/infra.ts";
import { type CommandLine, timeProcess } from "./measure.ts";
import type { Contender, Scenario } from "./scenarios.ts";
import { ours } from "./tools.ts";

interface Work {
  key: string;
  title: string;
  /** `applied` comes first, if there is one. */
  modules(cleanUp: AsyncDisposableStack): Promise<{ applied?: string; planned: string }>;
  /** What Fairlead and OpenTofu print of the plan. */
  expected: RegExp;
}

const PETS: Work = {
  key: "terraform",
  title: "200 new Terraform resources",
  modules: async () => ({ planned: `${providers("random")}resource "random_pet" "each" { count = 200 }\n` }),
  expected: /random_pet +200 |200 to add/,
};

const network = (description: string): string => `
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "each" {
  count      = 6
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.\${count.index}.0/24"
}
resource "aws_security_group" "each" {
  count  = 6
  name   = "group-\${count.index}"
  vpc_id = aws_vpc.main.id
}
resource "aws_iam_user" "each" {
  count = 6
  name  = "user-\${count.index}"
}
resource "aws_iam_user" "ci" {
  name = "ci"
  tags = { description = "${description}" }
}
`;

const AWS: Work = {
  key: "terraform-aws",
  title: "20 AWS resources in moto, 1 changed",
  async modules(cleanUp) {
    const { provider } = cleanUp.use(await startMoto());
    return { applied: provider + network("before"), planned: provider + network("after") };
  },
  expected: /: 1 to update\b|0 to add, 1 to change, 0 to destroy/,
};

interface Commands {
  apply: CommandLine;
  plan: CommandLine;
}

/** The lock file is committed, and the provider on the disk. `fresh` keeps nothing else between runs, as in CI. */
function planning(name: string, { apply, plan }: Commands, work: Work, fresh: boolean): Contender {
  return {
    name,
    async prepare(cluster, cleanUp) {
      const { applied, planned } = await work.modules(cleanUp);
      const { directory, write } = scratchProject({
        "fairlead.yaml": { name: "bench", targets: { main: {} }, ...steps() },
        "infra/main.tf": applied ?? planned,
      });
      const cache = join(directory, "cache");
      const settings = [`TF_CLI_CONFIG_FILE=${localProviders()}`, `XDG_CACHE_HOME=${cache}`];
      const run = (command: CommandLine, kubeconfig: string) =>
        timeProcess(["env", ...settings, ...command], directory, kubeconfig);
      await run(tofu("init"), cluster.kubeconfig);
      if (applied) await run(apply, cluster.kubeconfig);
      write({ "infra/main.tf": planned });
      return async (kubeconfig) => {
        for (const kept of fresh ? [cache, join(directory, "infra/.terraform")] : [])
          rmSync(kept, { recursive: true, force: true });
        const result = await run(plan, kubeconfig);
        match(result.output, work.expected);
        return result;
      };
    },
  };
}

function tofu(...commands: string[]): CommandLine {
  return ["sh", "-c", ["cd infra", ...commands.map((command) => `tofu ${command} -no-color`)].join(" && ")];
}

function scenario(work: Work, fresh: boolean): Scenario {
  const direct = { apply: tofu("apply -auto-approve"), plan: fresh ? tofu("init", "plan") : tofu("plan") };
  return {
    key: work.key,
    title: `plan, ${work.title}, ${fresh ? "first run on a machine" : "later run"}`,
    goals: [0.8, 0.8],
    contenders: [
      planning("fairlead", ours() as Commands, work, fresh),
      planning(fresh ? "tofu init, plan" : "tofu plan", direct, work, fresh),
    ],
  };
}

export const TERRAFORM: Scenario[] = [PETS, AWS].flatMap((work) => [scenario(work, true), scenario(work, false)]);
