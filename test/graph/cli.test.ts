import { expect, test } from "vitest";
import { appStep, HTTP } from "../platform/apps.ts";
import { configMap, project } from "../rig/index.ts";

test("an app's database is among its dependencies, and what has gone missing has failed", async () => {
  const steps = [
    { name: "all", manifests: "k8s" },
    appStep({ ports: HTTP, accessories: { db: { module: "postgres" } } }),
  ];
  const shop = project([configMap("gone")], { config: { steps } });
  await shop.apply();
  await shop.kubectl(["delete", "configmap", "gone"]);
  shop.set(configMap("gone"), configMap("new"));
  const { code, json } = await shop.cli(["graph", "--json"]);
  const { DependencyResources, OtherResources } = json.targets[0].graph.Resources;
  expect(code).toBe(0);
  expect(DependencyResources[`v1:Service:${shop.name}:api-db`]).toMatchObject({
    Status: "Apply succeeded | Reconciled",
    Dependents: [`apps/v1:Deployment:${shop.name}:api`],
    Dependencies: [`apps/v1:StatefulSet:${shop.name}:api-db`],
  });
  expect(["gone", "new"].map((name) => OtherResources[`v1:ConfigMap:${shop.name}:${name}`].Status)).toEqual([
    "Apply succeeded | Reconcile failed",
    "",
  ]);
});
