import { expect, test } from "vitest";
import { appStep, envOf, HTTP, rendered } from "../platform/apps.ts";
import { codes } from "../render/rendering.ts";

const db = appStep({ accessories: { db: { module: "postgres" } } });
const cloud = (more = {}) => ({
  postgres: { configs: { default: { type: "cloud", subnetIds: ["subnet-a", "subnet-b"], ...more } } },
});
const terraformOf = ({ resources }) => resources.find(({ type }) => type === "Terraform").attributes;

test("the workspace moves a database to RDS, private and guarded, with the app unchanged", async () => {
  const [local, rds] = await Promise.all([rendered([db]), rendered([db], { modules: cloud() })]);
  const env = envOf(rds.get("Deployment/api"));
  expect(Object.keys(env)).toEqual(Object.keys(envOf(local.get("Deployment/api"))));
  expect(env.DB_HOST).toBe("output://api-db.terraform/host");
  expect(rds.steps).toMatchObject([
    { name: "api-db.terraform", type: "Terraform", tags: ["api"] },
    { name: "api", dependsOn: ["api-db.terraform"] },
  ]);
  expect(JSON.parse(terraformOf(rds).files["fairlead.tf.json"]).resource.aws_db_instance.main).toMatchObject({
    publicly_accessible: false,
    storage_encrypted: true,
    allow_major_version_upgrade: true,
    deletion_protection: true,
  });
});

test("users' text reaches Terraform only as a variable's value", async () => {
  const note = '${file("notes")}';
  const { files, vars } = terraformOf(await rendered([db], { modules: cloud({ tags: { note } }) }));
  expect(vars.tags.note).toBe(note);
  expect(files["fairlead.tf.json"]).not.toContain("notes");
});

test("importedResources go to the step that they name, and one that names none is reported", async () => {
  const id = (step) => `terraform:aws_db_instance:${step}.terraform:aws_db_instance.main`;
  const importedResources = { [id("api-db")]: "legacy", [id("apo-db")]: "other" };
  const outcome = await rendered([db], { modules: cloud({ importedResources }) });
  expect(terraformOf(outcome).importedResources).toEqual({ "aws_db_instance.main": "legacy" });
  expect(codes(outcome.warnings)).toContain("import-unmatched");
});

test("a user's module emits Terraform, and steps that wait for it wait for that", async () => {
  const files = {
    "bucket.ts":
      'export default { generate: () => ({ terraform: { config: { output: { name: { value: "b" } } } } }) };',
  };
  const steps = [
    { name: "bucket", module: { name: "./bucket.ts" } },
    { ...appStep(), dependsOn: ["bucket"] },
  ];
  expect((await rendered(steps, { files })).steps).toMatchObject([
    { name: "bucket.terraform" },
    { name: "api", dependsOn: ["bucket.terraform"] },
  ]);
  const clash = await rendered([...steps, { name: "bucket.terraform", terraform: { config: {} } }], { files });
  expect(codes(clash.errors)).toEqual(["duplicate-entry"]);
});

test("AWS is not asked for a certificate by a fork, or where Terraform is not allowed", async () => {
  const accessories = { tls: { module: "certificate" } };
  const steps = [appStep({ ports: HTTP, ingress: { hosts: ["shop.test"] }, accessories })];
  const fork = await rendered(steps, { untrusted: true });
  expect(fork.get("Ingress/api").metadata.annotations).toBeUndefined();
  expect(codes(fork.warnings)).toEqual(["module-warning"]);
  expect(codes((await rendered(steps, { allow: {} })).errors)).toEqual(["not-allowed"]);
});

test("a module's charts are applied one after another", async () => {
  const files = {
    "two.ts": 'export default { generate: () => ({ charts: { b: { chart: "./chart" }, a: { chart: "./chart" } } }) };',
    "chart/Chart.yaml": { apiVersion: "v2", name: "empty", version: "1.0.0" },
  };
  expect((await rendered([{ name: "two", module: { name: "./two.ts" } }], { files })).steps).toMatchObject([
    { name: "two.b", dependsOn: [] },
    { name: "two.a", dependsOn: ["two.b"] },
  ]);
});
