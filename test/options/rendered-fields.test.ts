import { parsePath, valueAt } from "@fairlead/model";
import { expect, test } from "vitest";
import { appStep, HTTP, rendered } from "../platform/apps.ts";
import { deployment, project } from "../rig/index.ts";

const POD = "Deployment/api spec.template.spec";
const PROBE = {
  httpGet: { path: "/up", port: "http", host: "a", scheme: "HTTPS", httpHeaders: [{ name: "X-Probe", value: "1" }] },
  initialDelaySeconds: 2,
  timeoutSeconds: 3,
  periodSeconds: 4,
  successThreshold: 1,
  failureThreshold: 6,
};
const RULE = {
  alert: "Down",
  expr: "up == 0",
  for: "1m",
  keep_firing_for: "5m",
  labels: { a: "b" },
  annotations: { c: "d" },
};
const ENDPOINT = { port: "http", path: "/stats", scheme: "https", interval: "1m", scrapeTimeout: "9s" };
const LISTENERS = { name: "edge", namespace: "gateways", httpListener: "plain", httpsListener: "secure" };
const PUBLIC = {
  accessories: {
    net: { module: "network", ports: [{ name: "dns", port: 53, targetPort: 5353, protocol: "UDP", public: true }] },
  },
};

/** The app's fields, what they must give by `Kind/name path`, and the workspace's config by module. */
test.for([
  [{ runAsUser: 1234 }, { [`${POD}.securityContext.runAsUser`]: 1234 }],
  [
    { serviceAccount: "robot" },
    { [`${POD}.serviceAccountName`]: "robot", [`${POD}.automountServiceAccountToken`]: undefined },
  ],
  [
    { command: ["run"], args: ["-v"] },
    { [`${POD}.containers[0].command`]: ["run"], [`${POD}.containers[0].args`]: ["-v"] },
  ],
  [{ ports: [{ name: "dns", port: 53, protocol: "UDP" }] }, { "Service/api spec.ports[0].protocol": "UDP" }],
  ...["liveness", "readiness", "startup"].map((kind) => [
    { probes: { [kind]: PROBE } },
    { [`${POD}.containers[0].${kind}Probe`]: PROBE },
  ]),
  [{ deployMode: "halt", targets: [{ name: "dev", deployMode: "latest" }] }, { "Deployment/api spec.replicas": 1 }],
  [
    { scale: { max: 5, targetCPUUtilizationPercentage: 55, scaleUp: { step: 2, delay: 30 } } },
    {
      "HorizontalPodAutoscaler/api spec.metrics[0].resource.target.averageUtilization": 55,
      "HorizontalPodAutoscaler/api spec.behavior.scaleUp.policies[0].value": 2,
      "HorizontalPodAutoscaler/api spec.behavior.scaleUp.stabilizationWindowSeconds": 30,
    },
  ],
  [
    { scale: { min: 4, disruptionBudget: { maxUnavailable: "50%" } } },
    { "PodDisruptionBudget/api spec.maxUnavailable": "50%" },
  ],
  [
    { ingress: { hosts: ["a.example"], paths: ["/v1"], requireHttps: true, gateway: LISTENERS } },
    {
      "HTTPRoute/api spec.parentRefs": [{ name: "edge", namespace: "gateways", sectionName: "secure" }],
      "HTTPRoute/api spec.rules[0].matches[0].path.value": "/v1",
      "HTTPRoute/api-redirect spec.parentRefs[0].sectionName": "plain",
    },
  ],
  [
    { prometheus: { endpoints: [ENDPOINT], rules: [RULE, { record: "a:b", expr: 1 }] } },
    {
      "ServiceMonitor/api spec.endpoints": [ENDPOINT],
      "PrometheusRule/api spec.groups[0].rules": [RULE, { record: "a:b", expr: 1 }],
    },
  ],
  [
    { prometheus: {} },
    {
      "PodMonitor/api spec.podMetricsEndpoints": [{ port: "http", interval: "2m", scrapeTimeout: "7s" }],
      "PodMonitor/api metadata.labels.release": "watch",
    },
    { monitoring: { monitorType: "Pod", interval: "2m", timeout: "7s", labels: { release: "watch" } } },
  ],
  [
    PUBLIC,
    {
      "Service/api-net-public spec.ports": [{ name: "dns", port: 53, targetPort: 5353, protocol: "UDP" }],
      "Service/api-net-public spec.loadBalancerClass": "example.com/lb",
      "Service/api-net-public spec.loadBalancerSourceRanges": ["10.0.0.0/8"],
      "Service/api-net-public metadata.annotations": { a: "b" },
    },
    {
      network: { loadBalancer: { className: "example.com/lb", sourceRanges: ["10.0.0.0/8"], annotations: { a: "b" } } },
    },
  ],
  [
    { accessories: { db: { module: "postgres" } } },
    { "PersistentVolumeClaim/api-db spec.storageClassName": "fast" },
    { postgres: { storageClass: "fast" } },
  ],
])("an app with %j", async ([fields, expected, config = {}]) => {
  const modules = Object.fromEntries(
    Object.entries(config).map(([name, own]) => [name, { configs: { default: own } }]),
  );
  const { get } = await rendered([appStep({ ports: HTTP, ...fields })], { modules });
  for (const [place, value] of Object.entries(expected)) {
    const [object, path] = place.split(" ");
    expect(valueAt(get(object), parsePath(path)), place).toEqual(value);
  }
});

test.for([
  [{ deployTags: ["back", "other"] }, ["db"]],
  [{ deploymentDir: "k8s" }, ["one", "two"]],
  [{ namespace: "data" }, ["db"]],
  [{ container: "side" }, ["two"]],
  [{ deployment: "Deployment/one" }, ["one"]],
  [{ object: { group: "apps", version: "v1", kind: "Deployment", name: "db", namespace: "data" } }, ["db"]],
  ...["group", "version", "kind", "name", "namespace"].map((field) => [{ object: { [field]: "other" } }, []]),
])("a fixed image with %j", async ([selector, names]) => {
  const steps = [
    { name: "all", manifests: "k8s" },
    { name: "data", manifests: "db.yaml", tags: ["back"] },
  ];
  const app = project([deployment("one", "web:1"), deployment("two", { name: "side", image: "web:1" })], {
    config: { steps, images: [{ image: "web", resultImage: "web:2", ...selector }] },
    files: { "db.yaml": deployment("db", "web:1", { metadata: { namespace: "data" } }) },
  });
  const { resources } = await app.must("render", { offline: true });
  const changed = resources.filter(({ attributes }) => JSON.stringify(attributes).includes("web:2"));
  expect(changed.map(({ attributes }) => attributes.metadata.name).sort()).toEqual(names);
});
