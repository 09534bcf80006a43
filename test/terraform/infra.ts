import { globSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePorts, type Project, project, scratchProject, start } from "../rig/index.ts";
import { prefixes, tool } from "../rig/tools.ts";

/**
 * The path of a CLI configuration under which providers come from the pinned ones, so nothing is downloaded. They are
 * under both programs' registries.
 */
export function localProviders(): string {
  const pinned = join(prefixes.current, "plugins/registry.terraform.io");
  const { directory } = scratchProject();
  for (const registry of ["registry.terraform.io", "registry.opentofu.org"]) {
    for (const name of globSync("*/*/*/*", { cwd: pinned })) {
      const link = join(directory, registry, name);
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(join(pinned, name), link);
    }
  }
  const mirror = `provider_installation {\n  filesystem_mirror {\n    path = "${directory}"\n  }\n}\n`;
  return join(scratchProject({ "cli.tfrc": mirror }).directory, "cli.tfrc");
}

export function useLocalProviders(): void {
  process.env.TF_CLI_CONFIG_FILE = localProviders();
}

/** The path of a script that stands in front of the program, which it knows as `$real`. */
export function wrapper(script: string, name = "wrapper"): string {
  const path = join(scratchProject().directory, name);
  writeFileSync(path, `#!/bin/sh\nreal=${program()}\n${script}\n`, { mode: 0o755 });
  return path;
}

/** Set `FAIRLEAD_TERRAFORM` to run these tests with another. */
export function program(): string {
  return process.env.FAIRLEAD_TERRAFORM ?? tool("tofu");
}

/** The AWS provider's settings for a moto on this port. */
function awsAt(port: number): string {
  const endpoints = ["iam", "ec2", "rds", "sts"].map((service) => `    ${service} = "http://127.0.0.1:${port}"\n`);
  return `${providers("aws")}
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "testing"
  secret_key                  = "testing"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  endpoints {
${endpoints.join("")}  }
}
`;
}

export async function startMoto() {
  const [port = 0] = await freePorts(1);
  const env = { MOTO_EC2_LOAD_DEFAULT_AMIS: "false" };
  const { child, output, done } = start(tool("moto_server"), ["--host", "127.0.0.1", "--port", String(port)], { env });
  while (!output.stderr.includes("Running on")) {
    if (child.exitCode !== null) throw new Error(output.stderr);
    await sleep(100);
  }
  return {
    provider: awsAt(port),
    async [Symbol.asyncDispose]() {
      child.kill();
      await done;
    },
  };
}

export const isOpenTofu = program().endsWith("tofu");

export function providers(...names: string[]): string {
  const sources = names.map((name) => `    ${name} = { source = "registry.terraform.io/hashicorp/${name}" }\n`);
  return `terraform {\n  required_providers {\n${sources.join("")}  }\n}\n`;
}

export function steps(terraform: object = {}, withApp = false): object {
  const infra = { name: "infra", terraform: { path: "infra", ...terraform } };
  return { steps: withApp ? [{ name: "all", manifests: "k8s" }, infra] : [infra] };
}

/** A project whose step `infra` has this configuration. */
export function infra(main: string, terraform: object = {}, objects: object[] = []): Project {
  return project(objects, { config: steps(terraform, objects.length > 0), files: { "infra/main.tf": main } });
}

export function data(name: string, body = ""): string {
  return `resource "terraform_data" "${name}" {\n${body}\n}\n`;
}
