import { afterAll, beforeAll, expect, test } from "vitest";
import { installDefinitions } from "../rig/definitions.ts";
import { actions, project, startControlPlane } from "../rig/index.ts";
import { appStep, HTTP } from "./apps.ts";

const KINDS = [
  ["gateway.networking.k8s.io", "HTTPRoute", ["parentRefs", "hostnames", "rules"]],
  ["monitoring.coreos.com", "ServiceMonitor", ["selector", "endpoints"]],
  ["monitoring.coreos.com", "PodMonitor", ["selector", "podMetricsEndpoints"]],
  ["monitoring.coreos.com", "PrometheusRule", ["groups"]],
];

let cluster;
beforeAll(async () => {
  cluster = await startControlPlane({ controllers: false });
  await installDefinitions(cluster, KINDS);
});
afterAll(() => cluster?.stop());

test("routes, monitors and rules pass their CRDs, and then plan nothing", async () => {
  const rules = [
    { alert: "Down", expr: "up == 0", for: "5m", labels: { severity: "page" }, annotations: { summary: "Down" } },
    { record: "job:up:sum", expr: "sum(up)" },
  ];
  const endpoints = [{ path: "/stats", honorLabels: true }];
  const steps = [
    appStep({
      ports: HTTP,
      ingress: { hosts: ["a.example", "*.b.example"], paths: ["/a", "/b"], requireHttps: true },
      prometheus: { endpoints, rules },
    }),
    appStep({ schedule: "0 3 * * *", timeZone: "Europe/Berlin", ports: HTTP, prometheus: { endpoints } }, "nightly"),
    appStep(
      {
        ports: HTTP,
        serviceAccount: "default",
        imagePullSecrets: ["pull"],
        scale: {
          max: 3,
          scaleUp: { step: 2, delay: 0 },
          scaleDown: { delay: 60 },
          disruptionBudget: { minAvailable: "50%" },
        },
        ingress: {
          hosts: ["c.example"],
          type: "Ingress",
          className: "nginx",
          tlsSecretName: "tls",
          requireHttps: true,
        },
      },
      "classic",
    ),
  ];
  const modules = {
    network: { configs: { default: { ingress: { gateway: { name: "edge", namespace: "gateways" } } } } },
    monitoring: { configs: { default: { timeout: "10s", labels: { release: "prometheus" } } } },
  };
  const app = project([], { cluster, files: { "workspaces/dev.yaml": { modules } } });
  app.configure({ steps, targets: { main: { workspace: "dev" } } });
  const applied = await app.apply({ wait: false });
  expect(applied.warnings).toEqual([]);
  const made = [
    "HTTPRoute/api",
    "HTTPRoute/api-redirect",
    "ServiceMonitor/api",
    "PodMonitor/nightly",
    "PrometheusRule/api",
    "Ingress/classic",
  ];
  expect(actions(applied)).toEqual(expect.arrayContaining(made.map((name) => `create ${name}`)));
  const { items } = await cluster.get(`/apis/gateway.networking.k8s.io/v1/namespaces/${app.name}/httproutes`);
  expect(items.map(({ spec }) => spec.parentRefs[0].sectionName).sort()).toEqual(["http", "https"]);
  expect(actions(await app.plan({ full: true }))).toEqual([]);
});
