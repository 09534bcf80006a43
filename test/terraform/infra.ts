import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Project, project, scratchProject } from "../rig/index.ts";
import { prefixes, tool } from "../rig/tools.ts";

/** The path of a CLI configuration under which providers come from the pinned ones, so nothing is downloaded. */
export function localProviders(): string {
  const mirror = `provider_installation {\n  filesystem_mirror {\n    path = "${join(prefixes.current, "plugins")}"\n  }\n}\n`;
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
