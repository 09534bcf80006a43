import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { actions, project, startControlPlane } from "../rig/index.ts";
import { appStep, HTTP } from "./apps.ts";

/** A folder with the upstream CRDs of these four kinds, anywhere below it. Without it, small ones stand in. */
const upstream = process.env.FAIRLEAD_TEST_CRDS;
const OPEN = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const KINDS = [
  ["gateway.networking.k8s.io", "HTTPRoute", ["parentRefs", "hostnames", "rules"]],
  ["monitoring.coreos.com", "ServiceMonitor", ["selector", "endpoints"]],
  ["monitoring.coreos.com", "PodMonitor", ["selector", "podMetricsEndpoints"]],
  ["monitoring.coreos.com", "PrometheusRule", ["groups"]],
];

function smallDefinition(group, kind, fields) {
  const plural = `${kind.toLowerCase()}s`;
  const typeOf = (field) =>
    field === "selector" ? OPEN : { type: "array", items: field === "hostnames" ? { type: "string" } : OPEN };
  const spec = {
    type: "object",
    required: fields,
    properties: Object.fromEntries(fields.map((field) => [field, typeOf(field)])),
  };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  };
}

function upstreamDefinition(group, kind) {
  const text = readdirSync(upstream, { recursive: true })
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => readFileSync(join(upstream, name), "utf8"))
    .find((content) => content.includes(`\n  name: ${kind.toLowerCase()}s.${group}\n`));
  return text ?? expect.unreachable(`${upstream} lacks the CRD of ${kind}`);
}

let cluster;
beforeAll(async () => {
  cluster = await startControlPlane({ controllers: false });
  const definitions = KINDS.map((kind) =>
    upstream ? upstreamDefinition(...kind) : JSON.stringify(smallDefinition(...kind)),
  );
  await cluster.kubectl(["create", "-f", "-"], `---\n${definitions.join("\n---\n")}`);
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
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
