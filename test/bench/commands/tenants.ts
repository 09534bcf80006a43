import { createHash } from "node:crypto";
import { configMap, deployment, type Files, job, manifest, secret, service } from "../../rig/index.ts";

export const OBJECTS_A_TENANT = 10;
const RBAC = "rbac.authorization.k8s.io";
const NETWORKING = "networking.k8s.io/v1";

/** One tenant in ten gets a new image, a new setting and a new password with each version. */
export function changesAmong(tenants: number): number {
  return 3 * Math.ceil(tenants / 10);
}

function noise(seed: string): string {
  return createHash("sha512").update(seed).digest("base64");
}

function tenant(name: string, version: number): object[] {
  const routes = Array.from({ length: 120 }, (_, line) => `route ${line} -> ${name}-${line === 60 ? version : 0}`);
  const key = Array.from({ length: 20 }, (_, line) => noise(`${name} ${line}`)).join("\n");
  const container = {
    image: `registry.example/tenant:2.${version}`,
    envFrom: [{ secretRef: { name } }],
    volumeMounts: [{ name: "routes", mountPath: "/routes" }],
  };
  const pod = { serviceAccountName: name, volumes: [{ name: "routes", configMap: { name } }] };
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { name: "http" } } } }];
  return [
    manifest("v1", "ServiceAccount", name),
    manifest(`${RBAC}/v1`, "Role", name, { rules: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }] }),
    manifest(`${RBAC}/v1`, "RoleBinding", name, {
      roleRef: { apiGroup: RBAC, kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", name }],
    }),
    secret(name, { PASSWORD: noise(`${name} version ${version}`), SIGNING_KEY: key }),
    configMap(name, { "routes.conf": routes.join("\n") }),
    deployment(name, container, { spec: { template: { spec: pod } } }),
    service(name, { spec: { clusterIP: "None" } }),
    manifest(NETWORKING, "Ingress", name, { spec: { rules: [{ host: `${name}.example`, http: { paths } }] } }),
    manifest(NETWORKING, "NetworkPolicy", name, { spec: { podSelector: { matchLabels: { app: name } } } }),
    manifest("batch/v1", "CronJob", name, {
      spec: { schedule: "0 3 * * *", suspend: true, jobTemplate: { spec: job(`${name}-report`).spec } },
    }),
  ];
}

export function projectFile(backend?: object): Files {
  const targets = { main: { namespace: "tenants" } };
  return { "fairlead.yaml": { name: "tenants", backend, targets, steps: [{ name: "all", manifests: "k8s" }] } };
}

/** Unlike the services of the other benchmarks, these are heavy in secrets, text and kinds, and share a namespace. */
export function tenants(count: number, version: number): Files {
  const files = Array.from({ length: count }, (_, index) => [
    `k8s/tenant-${index}.yaml`,
    tenant(`tenant-${index}`, index % 10 === 0 ? version : 0),
  ]);
  return { ...projectFile(), ...Object.fromEntries(files) };
}
