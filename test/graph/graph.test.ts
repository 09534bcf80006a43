import { formatMarkdown } from "@fairlead/report";
import { beforeAll, describe, expect, test } from "vitest";
import { appStep, HTTP } from "../platform/apps.ts";
import { configMap, project } from "../rig/index.ts";
import { data, useLocalProviders } from "../terraform/infra.ts";

beforeAll(useLocalProviders);

const env = [
  { name: "BUCKET", value: "output://infra/bucket" },
  { name: "MODE", valueFrom: { configMapKeyRef: { name: "settings", key: "mode" } } },
];
const terraform = (name, vars = {}) => ({ name, terraform: { path: "infra", vars } });
const mermaidOf = (result) =>
  /```mermaid\n([^`]*)```/.exec(formatMarkdown(result, { maxBytes: 60_000, rest: "the log" }))?.[1];

describe.concurrent("graph", () => {
  test("sorts resources by what workloads need, with status, dependents and cloud ids", async () => {
    const main = `${data("network")}${data("bucket", "input = terraform_data.network.id")}output "bucket" { value = terraform_data.bucket.id }`;
    const shop = project([configMap("settings", { mode: "a" }), configMap("spare")], {
      config: {
        targets: { main: { workspace: "prod" } },
        steps: [{ name: "all", manifests: "k8s" }, terraform("infra"), appStep({ env, ports: HTTP })],
      },
      files: { "infra/main.tf": main, "workspaces/prod.yaml": {} },
    });
    await shop.apply();
    const { graph } = await shop.must("graph");
    expect(graph).toMatchObject({ Project: shop.name, Workspace: "prod" });
    const { WorkloadResources, DependencyResources, OtherResources } = graph.Resources;
    const [api, service, settings] = ["apps/v1:Deployment:%:api", "v1:Service:%:api", "v1:ConfigMap:%:settings"].map(
      (id) => id.replace("%", shop.name),
    );
    const [bucket, network] = ["bucket", "network"].map(
      (name) => `terraform:terraform_data:infra:terraform_data.${name}`,
    );
    expect(WorkloadResources[api]).toMatchObject({
      ID: api,
      Type: "Deployment",
      Name: "api",
      Status: "Apply succeeded | Reconciled",
      Dependencies: ["terraform:Configuration:infra", settings],
      Dependents: expect.arrayContaining([service]),
    });
    const bucketId = await shop.kubectl(["get", "deploy", "api", "-o", "jsonpath={..env[0].value}"]);
    expect(DependencyResources[bucket]).toMatchObject({ CloudResourceID: bucketId, Dependencies: [network] });
    expect(Object.keys(OtherResources)).toContain(`v1:ConfigMap:${shop.name}:spare`);
    expect((await shop.cli(["graph"])).stdout).toContain(
      `│  └─ ${bucket} (${bucketId}) [Apply succeeded | Reconciled]`,
    );
  });

  test("draws step order in Mermaid, where a name stays text, and so does the comment of a small plan", async () => {
    const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: 'a"]-->b<i>' } };
    const steps = [
      { name: "all", manifests: "k8s" },
      { name: "late", manifests: "late", dependsOn: ["all"] },
    ];
    const shop = project([role], { config: { steps }, files: { "late/a.yaml": configMap("late") } });
    const { stdout } = await shop.cli(["graph", "--offline", "--mermaid"]);
    expect(stdout).toContain('t0n0["Role a#34;#93;--#62;b#60;i#62;"]\n  t0n1["ConfigMap late"]\n  t0n1 --> t0n0');
    expect(mermaidOf(await shop.runAll("plan"))).toMatch(/"ConfigMap late - create".* --> /s);

    shop.set(...Array.from({ length: 120 }, (_, index) => configMap(`many-${index}`)));
    expect(mermaidOf(await shop.runAll("plan"))).toBeUndefined();
    const { OtherResources } = (await shop.must("graph", { offline: true })).graph.Resources;
    expect(OtherResources["fairlead:Step:all"].Dependencies).toHaveLength(120);
  });

  test("a cycle is an error that prints the cycle", async () => {
    const steps = [terraform("a", { x: "output://b/y" }), { ...terraform("b"), dependsOn: ["a"] }];
    const { errors } = await project([], { config: { steps }, files: { "infra/main.tf": data("x") } }).run("graph");
    expect(errors).toMatchObject([{ code: "cycle", message: expect.stringContaining("a -> b -> a") }]);
  });
});
