import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { actions, codes, configMap, project, scratchProject, scratchRepository } from "../rig/index.ts";
import { data, infra, providers, steps, useLocalProviders } from "./infra.ts";

useLocalProviders();
const names = (result) => actions(result).map((action) => action.replace(/ .*\//, " "));

describe.concurrent("a terraform step", () => {
  test("feeds outputs to Kubernetes in order, and shows no secret", async () => {
    const main = `${providers("random")}
variable "size" {}
resource "random_password" "db" {
  length  = var.size
  special = false
}
${data("copy", "input = random_password.db.result")}
output "password" {
  value     = random_password.db.result
  sensitive = true
}
output "bucket" { value = terraform_data.copy.id }
output "size" { value = var.size }
`;
    const settings = configMap("settings", {
      bucket: "output://infra/bucket",
      size: "output://infra/size",
      password: "output://infra/password",
    });
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "db" },
      stringData: { p: "output://infra/password" },
    };
    const shop = infra(main, { vars: { size: 20 } }, [settings, secret]);
    const [plan] = (await shop.cli(["plan", "--json"])).json.targets;
    expect(plan?.errors).toEqual([]);
    expect(names(plan)).toEqual([
      "create settings",
      `create ${shop.name}`,
      "create db",
      "create random_password.db",
      "create terraform_data.copy",
    ]);
    expect(plan?.changes.find(({ id }) => id.endsWith("settings"))).toMatchObject({
      unchecked: expect.stringContaining("known after apply"),
      diff: expect.stringContaining("bucket: (known after apply)"),
    });

    const first = await shop.apply();
    expect(names(first)).toEqual(names(plan));
    const { data: live } = await shop.live(settings);
    expect(live).toMatchObject({ size: "20", password: expect.stringMatching(/^\w{20}$/) });
    expect(atob((await shop.live(secret)).data.p)).toBe(live.password);
    expect((await shop.plan()).changes).toEqual([]);
    expect(readdirSync(join(shop.directory, "infra"))).toEqual(["main.tf"]);

    shop.configure(steps({ vars: { size: 24 } }, true));
    const refused = await shop.run("apply");
    expect(codes(refused)).toEqual(["blocked"]);
    const second = await shop.apply({ allowDelete: true });
    const replaced = second.changes.find(({ action }) => action === "replace");
    expect(replaced?.fields).toContainEqual({ path: "length", before: 20, after: 24 });
    expect(replaced?.fields).toContainEqual({ path: "result", before: "(old secret)", after: "(known after apply)" });
    const rotated = (await shop.live(settings)).data.password;
    expect(rotated).toHaveLength(24);

    const destroyed = await shop.must("destroy", { allowDelete: true });
    expect(names(destroyed)).toEqual([
      "delete settings",
      "delete db",
      "delete random_password.db",
      "delete terraform_data.copy",
    ]);
    expect(shop.events.filter(({ type }) => type === "changed").at(-1)).toMatchObject({
      id: expect.stringContaining("terraform:"),
    });
    const shown = JSON.stringify([first, refused, second, destroyed, shop.events]);
    for (const value of [live.password, rotated]) expect(shown).not.toContain(value);
  });

  test("keeps a dropped resource until approved, and rolls back from the stored release", async () => {
    const shop = infra(data("a", 'input = "one"') + data("b"));
    await shop.apply();
    shop.write({ "infra/main.tf": data("a", 'input = "two"') });
    expect(names(await shop.apply())).toEqual(["orphan terraform_data.b", "update terraform_data.a"]);
    expect(await shop.apply()).toMatchObject({ revision: 2, changes: [{ action: "orphan", needsApproval: true }] });
    expect(names(await shop.apply({ allowDelete: true }))).toEqual(["delete terraform_data.b"]);
    rmSync(join(shop.directory, "infra"), { recursive: true });
    expect(names(await shop.must("rollback", { revision: 1 }))).toEqual([
      "create terraform_data.b",
      "update terraform_data.a",
    ]);
    expect((await shop.must("validate")).health?.map(({ state }) => state)).toEqual(["ready", "ready"]);
    expect(names(await shop.must("destroy"))).toEqual(["orphan terraform_data.a", "orphan terraform_data.b"]);
    expect(names(await shop.must("destroy", { allowDelete: true }))).toEqual([
      "delete terraform_data.a",
      "delete terraform_data.b",
    ]);
  });

  test("refuses to apply the rest when that depends on the deletion", async () => {
    const list = (count: number) => data("a", `count = ${count}`) + data("b", "input = length(terraform_data.a)");
    const shop = infra(list(2));
    await shop.apply();
    shop.write({ "infra/main.tf": list(1) });
    expect(codes(await shop.run("apply"))).toEqual(["terraform-orphan"]);
  });

  test("is destroyed with the configuration of the last apply, also one that changed nothing", async () => {
    const shop = infra(data("a"));
    await shop.apply();
    for (const [isProtected, errors] of [
      [true, ["terraform-error"]],
      [false, []],
    ]) {
      shop.write({ "infra/main.tf": data("a", `lifecycle { prevent_destroy = ${isProtected} }`) });
      expect(await shop.apply()).toMatchObject({ revision: 1, changes: [] });
      expect(codes(await shop.run("destroy", { allowDelete: true }))).toEqual(errors);
    }
  });

  test("keeps what a failed apply made", async () => {
    const failing = 'depends_on = [terraform_data.a]\nprovisioner "local-exec" { command = "exit 3" }';
    const shop = infra(data("a") + data("b", failing));
    const failed = await shop.run("apply");
    expect([names(failed), codes(failed)]).toEqual([["create terraform_data.a"], ["terraform-error"]]);
    expect((await shop.plan()).changes).toMatchObject([{ action: "replace", needsApproval: true }]);
    expect(codes(await shop.run("validate"))).toEqual(["unhealthy"]);
  });

  test("adopts imported resources and never destroys them", async () => {
    const main = (more = "") => data("old", more) + data("new");
    const shop = infra(main(), { importedResources: { "terraform_data.old": "legacy" } });
    expect((await shop.apply()).changes).toContainEqual(
      expect.objectContaining({ action: "update", adoptedFrom: "outside Terraform" }),
    );
    shop.write({ "infra/main.tf": main("triggers_replace = 1") });
    expect(codes(await shop.run("plan", { allowDelete: true }))).toEqual(["imported-replaced"]);
    expect(names(await shop.must("destroy", { allowDelete: true }))).toEqual([
      "delete terraform_data.new",
      "orphan terraform_data.old",
    ]);
    expect((await shop.must("destroy", { allowDelete: true })).changes).toEqual([]);
  });

  test("takes generated configuration, local modules and another step's outputs, and finds drift", async () => {
    const file = join(scratchProject().directory, "made");
    const config = {
      resource: { terraform_data: { seed: {} } },
      output: { id: { value: "${terraform_data.seed.id}" } },
    };
    const shop = project([], {
      config: {
        steps: [
          { name: "infra", terraform: { path: "infra", vars: { text: "output://seed/id" } } },
          { name: "seed", terraform: { config } },
        ],
      },
      files: {
        "infra/main.tf": 'variable "text" {}\nmodule "m" {\n  source = "../modules/m"\n  text = var.text\n}\n',
        "modules/m/main.tf": `${providers("local")}variable "text" {}\nresource "local_file" "f" {\n  filename = "${file}"\n  content = var.text\n}\n`,
      },
    });
    expect(names(await shop.apply())).toEqual(["create module.m.local_file.f", "create terraform_data.seed"]);
    expect(readFileSync(file, "utf8")).toMatch(/^[\da-f-]{36}$/);
    rmSync(file);
    expect((await shop.must("drift")).changes).toMatchObject([{ action: "create", drift: true }]);
  });

  test("sees the checkout by any path, and rolls back to the files that a literal one names", async () => {
    const reads = [
      'fileset(local.site, "*")',
      'fileset(path.module, "../docs/a*")',
      'fileset("${local.top}/docs", "b*")',
      'fileexists("${dirname(abspath(path.root))}/flag") ? ["flag"] : []',
      '[try(file("${var.folder}/name"), "missed")]',
    ];
    const each = data("n", `for_each = toset(flatten([${reads.join(", ")}]))`);
    const main = `variable "folder" {}\nlocals {\n  site = "../site"\n  top = ".."\n}\n${each}`;
    const shop = infra(main, { vars: { folder: "../deep/er" } });
    shop.write({ "site/index": "", "docs/a1": "", "docs/b1": "", flag: "", "deep/er/name": "read" });
    const keys = ({ changes }) => changes.map(({ action, id }) => `${action} ${id.split('"')[1]}`).sort();
    const found = ["../docs/a1", "b1", "flag", "index", "read"];
    expect(keys(await shop.apply())).toEqual(found.map((key) => `create ${key}`));
    shop.write({ "site/added": "" });
    rmSync(join(shop.directory, "docs/a1"));
    expect(keys(await shop.must("rollback", { revision: 1 }))).toEqual([]);
  });

  test("refuses a path that the copy would get wrong", async () => {
    const [inLocals, inVars] = [infra('locals { top = "../.." }'), infra("", { vars: { top: "../../x" } })];
    for (const shop of [inLocals, inVars]) {
      mkdirSync(join(shop.directory, ".git"));
      expect(codes(await shop.run("render", { offline: true }))).toEqual(["outside-checkout"]);
    }
    const linked = infra('module "m" { source = "./m" }');
    linked.write({ "shared/m/main.tf": 'locals { on = fileexists("${path.module}/../flag") }' });
    symlinkSync("../shared/m", join(linked.directory, "infra/m"));
    expect(codes(await linked.run("render", { offline: true }))).toEqual(["terraform-link"]);
    const pathless = infra("", { path: undefined, config: { locals: { pages: '${fileset("site", "*")}' } } });
    expect(codes(await pathless.run("render", { offline: true }))).toEqual(["invalid-project"]);
  });

  test("refuses a reference in generated configuration, where it would stay as text", async () => {
    const config = { resource: { terraform_data: { a: { input: "ref://db/password" } } } };
    expect(codes(await infra("", { config }).run("plan"))).toEqual(["bad-reference"]);
  });

  test("leaves the state to a backend of the module's own", async () => {
    const path = join(scratchProject().directory, "own.tfstate");
    const shop = infra(`terraform {\n  backend "local" { path = "${path}" }\n}\n${data("a")}`);
    await shop.apply();
    expect(readFileSync(path, "utf8")).toContain("terraform_data");
    expect((await shop.plan()).changes).toEqual([]);
    shop.write({ "infra/main.tf": data("a") });
    expect(codes(await shop.run("plan"))).toEqual(["terraform-backend"]);
  });

  test("is labelled, and not run, offline or for an untrusted checkout", async () => {
    const scratch = scratchRepository();
    const main = 'variable "pin" {\n  sensitive = true\n}\nnot even valid\n';
    const files = { "infra/main.tf": main };
    const shop = project([configMap("a", { x: "output://infra/x" })], {
      scratch,
      config: steps({ vars: { pin: "marker-one" } }, true),
      files,
    });
    scratch.commit();
    shop.configure(steps({ vars: { pin: "marker-two" } }, true));
    const [offline, untrusted] = [await shop.plan({ offlineBase: "HEAD" }), await shop.plan({ untrusted: true })];
    expect(offline.changes).toMatchObject([
      { id: "terraform:Configuration:infra", unchecked: expect.stringContaining("offline") },
    ]);
    expect(untrusted.changes).toContainEqual(
      expect.objectContaining({ unchecked: expect.stringContaining("untrusted") }),
    );
    expect(codes(await shop.run("apply", { untrusted: true }))).toEqual(["untrusted"]);
    const trusted = await shop.run("plan");
    expect(trusted.errors[0]?.message).toContain("infra/main.tf:4");
    expect(JSON.stringify([offline, untrusted, trusted, await shop.must("render")])).not.toContain("marker-");
    expect(existsSync(join(shop.directory, "infra/.terraform"))).toBe(false);
  });

  test("names a reference that cannot be met", async () => {
    const shop = infra('output "x" { value = 1 }\n', {}, [configMap("a", { x: "output://infra/y" })]);
    expect(codes(await shop.run("plan"))).toEqual(["unknown-output"]);
    expect(codes(await shop.set(configMap("a", { x: "output://all/x" })).run("plan"))).toEqual(["bad-reference"]);
    shop.set(configMap("a")).configure(steps({ vars: { x: "output://infra/x" } }));
    expect(codes(await shop.run("plan"))).toEqual(["cycle"]);
  });
});
