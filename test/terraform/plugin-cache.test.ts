import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { actions, exec, scratchProject } from "../rig/index.ts";
import { data, infra, localProviders, program, providers, wrapper } from "./infra.ts";

test.concurrent("providers go into the user's plug-in cache, even one named by a relative path, and stay there", async () => {
  const shop = infra(`${providers("random")}resource "random_pet" "name" {}\n`);
  shop.write({ "cache/.keep": "" });
  const env = { TF_CLI_CONFIG_FILE: localProviders(), TF_PLUGIN_CACHE_DIR: "cache" };
  expect(await shop.cli(["plan"], { env })).toMatchObject({ code: 0, stdout: expect.stringContaining("random_pet") });
  const cached = readdirSync(join(shop.directory, "cache"), { recursive: true });
  expect(cached).toContainEqual(expect.stringMatching(/hashicorp\/random\/.*\/terraform-provider-random/));
  expect(readdirSync(join(shop.directory, "infra"))).toEqual(["main.tf"]);
});

test.concurrent("a provider that does not match the lock file is not run, and only `show` goes without the check", async () => {
  const shop = infra('resource "random_pet" "name" {}\n');
  const { directory } = scratchProject();
  const log = join(directory, "log");
  const FAIRLEAD_TERRAFORM = wrapper(`echo $1 $(grep -c h1: .terraform.lock.hcl) >> ${log}\nexec "$real" "$@"`);
  const env = { TF_CLI_CONFIG_FILE: localProviders(), XDG_CACHE_HOME: directory };
  await exec(program(), ["init"], { cwd: join(shop.directory, "infra"), env });
  expect(await shop.cli(["apply", "--yes"], { env: { ...env, FAIRLEAD_TERRAFORM } })).toMatchObject({ code: 0 });
  expect(readFileSync(log, "utf8")).toBe("init 1\nplan 1\nshow 0\napply 1\n");

  const lock = readFileSync(join(shop.directory, "infra/.terraform.lock.hcl"), "utf8");
  shop.write({ "infra/.terraform.lock.hcl": lock.replace(/h1:.{4}/, "h1:AAAA") });
  expect(await shop.cli(["plan"], { env })).toMatchObject({ code: 1, stderr: expect.stringContaining("checksums") });
});

test.concurrent("with a lock file, init is run again only when the configuration or the state needs it", async () => {
  const pet = 'resource "random_pet" "name" {}\n';
  const shop = infra(pet);
  const { directory } = scratchProject();
  const log = join(directory, "log");
  const FAIRLEAD_TERRAFORM = wrapper(`echo $1 >> ${log}\nexec "$real" "$@"`);
  const env = { TF_CLI_CONFIG_FILE: localProviders(), XDG_CACHE_HOME: directory, FAIRLEAD_TERRAFORM };
  await exec(program(), ["init"], { cwd: join(shop.directory, "infra"), env });
  const run = async (command: string) => {
    rmSync(log, { force: true });
    const [result] = (await shop.cli([command, "--yes", "--json"], { env })).json.targets;
    expect(result.errors).toEqual([]);
    return [
      readFileSync(log, "utf8").trim().replaceAll("\n", " "),
      actions(result).map((one) => one.replace(/ .*\./, " ")),
    ];
  };
  expect(await run("apply")).toEqual(["init plan show apply", ["create name"]]);
  expect(await run("plan")).toEqual(["plan", []]);

  shop.write({ "infra/main.tf": `${pet}module "m" { source = "./m" }\n`, "infra/m/main.tf": data("inner") });
  expect(await run("plan")).toEqual(["get plan show", ["create inner"]]);

  shop.write({ "infra/main.tf": providers("local") });
  expect(await run("plan")).toEqual(["plan init init plan show", ["orphan name"]]);
});
