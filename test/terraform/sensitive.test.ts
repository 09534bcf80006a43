import { expect, test } from "vitest";
import { manifest, project, scratchProject, secret } from "../rig/index.ts";
import { decoded, expectHidden } from "../secrets/hidden.ts";
import { data, infra, providers, steps, useLocalProviders } from "./infra.ts";

useLocalProviders();

const OUTPUTS = `resource "terraform_data" "db" { input = "marker" }
output "host" { value = "db.example" }
output "password" {
  value = <<END
server {
\${terraform_data.db.output}-native
END
  sensitive = true
}
`;
const config = { output: { token: { value: "${terraform_data.db.output}-json", sensitive: true } } };

test("a sensitive output reaches an app through its Secret, wherever the app uses it", async () => {
  const [password, token] = ["output://infra/password", "output://infra/token"];
  const app = {
    image: "registry.example/api",
    args: ["--token", token],
    env: [
      { name: "HOST", value: "output://infra/host" },
      { name: "PASSWORD", value: password },
    ],
    config: { token },
    files: { "/etc/token": { content: token } },
  };
  const steps = [
    { name: "infra", terraform: { path: "infra", config } },
    { name: "api", app, patches: { environments: [{ name: "PATCHED", value: token }] } },
  ];
  const shop = project([], { config: { steps }, files: { "infra/main.tf": OUTPUTS } });
  const applied = await shop.cli(["apply", "--yes", "--no-wait"]);
  expect(applied).toMatchObject({ code: 0 });

  const open = await shop.kubectl(["get", "deployments,configmaps", "-o", "json"]);
  expectHidden([applied, open], "marker-native", "marker-json");
  const [container] = (await shop.live(manifest("apps/v1", "Deployment", "api"))).spec.template.spec.containers;
  const { data } = await shop.live(secret("api-refs", {}));
  const env = container.env.map(({ name, value, valueFrom }) => [
    name,
    value ?? decoded(data[valueFrom.secretKeyRef.key]),
  ]);
  expect(Object.fromEntries(env)).toMatchObject({
    PASSWORD: "server {\nmarker-native\n",
    TOKEN: "marker-json",
    PATCHED: "marker-json",
    FAIRLEAD_ARGS_1: "marker-json",
  });
  expect(container.env).toContainEqual({ name: "HOST", value: "db.example" });
  expect(container.args).toEqual(["--token", "$(FAIRLEAD_ARGS_1)"]);
  expect(Object.keys(data)).toHaveLength(5);
  expect((await shop.plan()).changes).toEqual([]);
});

test.concurrent("a sensitive number is masked where a provider copies it", async () => {
  const shop = infra(`variable "pin" { sensitive = true }\n${data("a", "input = var.pin")}`, {
    vars: { pin: 98765432 },
  });
  await shop.apply();
  expect(JSON.stringify(await shop.must("destroy", { allowDelete: true }))).not.toContain("98765432");
});

test.concurrent("a new password is masked in the errors of the plan that follows its stage", async () => {
  const shop = infra(`${providers("random", "local")}
terraform {\nbackend "local" { path = "${scratchProject().directory}/own" }\n}
resource "random_password" "db" {\nlength = 24\nspecial = false\n}
data "local_file" "quotes" { filename = "absent-\${random_password.db.result}" }
${data("use", "input = data.local_file.quotes.id")}`);
  expect((await shop.run("apply")).errors[0].message).toContain("absent-(secret)");
});

test.concurrent("a secret in a plain variable stays masked once its store has another, or is not asked", async () => {
  const main = `variable "a" {}\n${data("follows", "input = var.a")}${data("keeps", "input = var.a\nlifecycle { ignore_changes = [input] }")}`;
  const shop = infra(main);
  shop.configure({ ...steps({ vars: { a: "ref://token" } }), targets: { main: { workspace: "prod" } } });
  const results = [];
  for (const value of ["marker-one", 'marker-"two"', "marker-three"]) {
    shop.write({
      "workspaces/prod.yaml": { secretStore: { provider: { fake: { data: [{ key: "token", value }] } } } },
    });
    results.push(await shop.apply());
  }
  results.push(await shop.must("destroy", { allowDelete: true }));
  expect(results.map(({ changes }) => changes.length)).toEqual([2, 1, 1, 2]);
  expect(JSON.stringify(results)).not.toContain("marker");
});

test.concurrent("a sensitive variable from the environment is masked in a failed plan", async () => {
  const shop = infra(
    `${providers("local")}variable "a" { sensitive = true }\ndata "local_file" "quotes" { filename = var.a }`,
  );
  const { stderr } = await shop.cli(["plan"], { env: { TF_VAR_a: "marker-absent" } });
  expect(stderr).toContain("open (secret)");
});
