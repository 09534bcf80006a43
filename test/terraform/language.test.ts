import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { actions, codes, configMap, scratchProject } from "../rig/index.ts";
import { data, infra, isOpenTofu, program, providers, useLocalProviders, wrapper } from "./infra.ts";

useLocalProviders();
const names = (result) => actions(result).map((action) => action.replace(/ .*\.(?=\w+$)/, " "));

describe.concurrent("a module's own", () => {
  test("moved, removed and import blocks need no approval, and destroy nothing", async () => {
    const log = join(scratchProject().directory, "log");
    const shop = infra(data("old") + data("gone"));
    await shop.apply();
    shop.write({
      "infra/main.tf": `${data("new")}${data("found", `provisioner "local-exec" { command = "echo > ${log}" }`)}
moved {\nfrom = terraform_data.old\nto = terraform_data.new\n}
removed {\nfrom = terraform_data.gone\nlifecycle { destroy = false }\n}
import {\nto = terraform_data.found\nid = "there"\n}\n`,
    });
    expect(names(await shop.apply())).toEqual(["orphan gone", "update found", "update new"]);
    expect(() => readFileSync(log)).toThrow("ENOENT");
    expect((await shop.plan()).changes).toEqual([]);
  });

  test("variable files give way to the step's, and an ephemeral variable reaches the apply", async () => {
    const log = join(scratchProject().directory, "log");
    const main = `variable "a" {}\nvariable "b" {}\nvariable "c" { ephemeral = true }
${data("use", `provisioner "local-exec" { command = "echo \${var.a} \${var.b} \${var.c} > ${log}" }`)}`;
    const shop = infra(main, { vars: { b: "step", c: "passing" } });
    shop.write({ "infra/terraform.tfvars": 'a = "first"', "infra/z.auto.tfvars": 'a = "auto"\nb = "auto"' });
    await shop.apply();
    expect(readFileSync(log, "utf8")).toBe("auto step passing\n");
  });

  test("cloud block is refused before the program runs, and only that block", async () => {
    const settings = 'hostname = "127.0.0.1:1"\norganization = "acme"\nworkspaces { name = "shop" }';
    const shop = infra(`terraform {\n# }\nrequired_providers {}\ncloud {\n${settings}\n}\n}\n`);
    const refusal = (file: string) => [{ code: "terraform-backend", message: expect.stringContaining(file) }];
    expect((await shop.run("plan")).errors).toMatchObject(refusal("infra/main.tf"));
    const json = { terraform: [{ cloud: { hostname: "127.0.0.1:1" } }] };
    shop.write({ "infra/main.tf": data("a"), "infra/own.tf.json": JSON.stringify(json) });
    expect((await shop.run("plan")).errors).toMatchObject(refusal("infra/own.tf.json"));
    const others = "/*\nterraform {\ncloud {}\n}\n*/\nterraform {\n# cloud {}\n}\n";
    shop.write({
      "infra/main.tf": others + data("a", "input = <<E\nterraform {\ncloud {}\n}\nE"),
      "infra/own.tf.json": JSON.stringify({ locals: { cloud: "aws" } }),
    });
    expect(names(await shop.plan())).toEqual(["create a"]);
  });

  test("replace_triggered_by is applied together with the random value that it follows", async () => {
    const follower = data("a", "lifecycle { replace_triggered_by = [random_pet.name] }");
    const main = (length) => `${providers("random")}resource "random_pet" "name" { length = ${length} }\n${follower}`;
    const shop = infra(main(2));
    await shop.apply();
    shop.write({ "infra/main.tf": main(3) });
    const logging = wrapper('echo $1 >> "$0.log"\nexec "$real" "$@"');
    const { json } = await shop.cli(["apply", "--yes", "--allow-delete", "--json"], {
      env: { FAIRLEAD_TERRAFORM: logging },
    });
    expect(names(json.targets[0])).toEqual(["replace name", "replace a"]);
    expect(readFileSync(`${logging}.log`, "utf8").match(/apply/g)).toHaveLength(1);
  });

  test.runIf(isOpenTofu)("encryption, set in a .tofu file, still gives outputs and records", async () => {
    const encryption = `terraform {\nencryption {
key_provider "pbkdf2" "own" {\npassphrase = "a phrase that is long enough"\niterations = 200000\n}
method "aes_gcm" "own" { keys = key_provider.pbkdf2.own }
state { method = method.aes_gcm.own }\nplan { method = method.aes_gcm.own }\n}\n}\n`;
    const uses = configMap("uses", { id: "output://infra/id" });
    const shop = infra("what main.tofu overrides", {}, [uses]);
    shop.write({ "infra/main.tofu": `${encryption}${data("a")}output "id" { value = terraform_data.a.id }\n` });
    await shop.apply();
    expect((await shop.live(uses)).data.id).toHaveLength(36);
    expect((await shop.plan()).changes).toEqual([]);
    expect((await shop.must("validate")).health).toContainEqual(
      expect.objectContaining({ id: expect.stringMatching(/\.a$/) }),
    );
  });
});

describe.concurrent("the program", () => {
  const planWith = async (FAIRLEAD_TERRAFORM: string) =>
    (await infra(data("a")).cli(["plan", "--json"], { env: { FAIRLEAD_TERRAFORM } })).json.targets[0];

  test("is not taken at its exit code, which a wrapper may hide", async () => {
    expect(names(await planWith(wrapper('"$real" "$@" || [ $? = 2 ]')))).toEqual(["create a"]);
  });

  test("is run past the wrapper of the setup actions", async () => {
    const front = wrapper("exit 1", "tofu");
    symlinkSync(program(), `${front}-bin`);
    expect(names(await planWith(front))).toEqual(["create a"]);
  });

  test.for([
    ["a later format", 's/"format_version":"1/"format_version":"2/'],
    ["an unknown action", 's/"create"/"conjure"/'],
  ])("is refused when its plan has %s", async ([, edit]) => {
    const edited = wrapper(`[ "$1" = show ] || exec "$real" "$@"\n"$real" "$@" | sed '${edit}'`);
    expect(codes(await planWith(edited))).toEqual(["terraform-format"]);
  });

  test("applies the first plan after all, if the one made after the random values differs", async () => {
    const { directory, write } = scratchProject({ input: "shown" });
    const [input, log] = [join(directory, "input"), join(directory, "log")];
    const shop = infra(
      `${providers("random")}resource "random_pet" "name" {}
data "local_file" "read" { filename = "${input}" }
${data("use", `input = [random_pet.name.id, data.local_file.read.content]\nprovisioner "local-exec" { command = "echo \${join(" ", self.input)} > ${log}" }`)}
output "name" { value = random_pet.name.id }\n`.replace(
        "required_providers {",
        'required_providers {\nlocal = { source = "registry.terraform.io/hashicorp/local" }',
      ),
    );
    const review = async () => void write({ input: "changed since" });
    await shop.apply({ review });
    const [name, content] = readFileSync(log, "utf8").trim().split(" ");
    expect(content).toBe("shown");
    write({ input: "shown" });
    expect([name, (await shop.plan()).changes]).toEqual([expect.stringContaining("-"), []]);
  });
});
