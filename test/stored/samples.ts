import { join } from "node:path";
import { configMap, deployment, type Files, secret } from "../rig/index.ts";
import { providers } from "../terraform/infra.ts";
import { SHOP } from "../worker/running-worker.ts";

export const FIXTURES = join(import.meta.dirname, "fixtures");
/** Each is also the name of its context. */
export const TARGETS = ["cluster", "bucket"];

/** A project that stores every kind of record, in the cluster and in an encrypted folder. */
export function releasedProject(name: string, edition: string): Files {
  const stored = (context: string, backend: object): object => ({ context, namespace: `${name}-${context}`, backend });
  return {
    "fairlead.yaml": {
      name,
      targets: {
        cluster: stored("cluster", { type: "kubernetes", configs: { namespace: name } }),
        bucket: stored("bucket", { type: "local", configs: { path: "releases", namespace: name } }),
      },
      steps: [
        { name: "infra", terraform: { path: "infra" } },
        { name: "web", manifests: "k8s" },
        { name: "chart", helmRelease: { chart: "./chart", values: { edition } } },
      ],
    },
    "infra/main.tf": `${providers("random")}resource "random_pet" "name" {}\noutput "pet" { value = random_pet.name.id }\n`,
    "k8s/web.yaml": [
      configMap("settings", { edition, pet: "output://infra/pet" }),
      secret("login", { password: `password-of-the-${edition}-edition` }),
      deployment("web", `registry.example/web:${edition}`),
    ],
    "chart/Chart.yaml": { apiVersion: "v2", name: "chart", version: "1.0.0" },
    "chart/templates/a.yaml": configMap("charted", { edition: "{{ .Values.edition }}" }),
  };
}

/** A repository in which one target deploys by itself, and one waits for approval. */
export function workerRepository(name: string, edition: string): Files {
  const at = (context: string): object => ({ context, namespace: `${name}-${context}` });
  return {
    "fairlead.yaml": {
      name,
      targets: { staging: at("staging"), prod: { ...at("prod"), environment: "production" } },
      steps: [{ name: "all", manifests: "k8s" }],
    },
    "k8s/settings.yaml": configMap("settings", { edition }),
  };
}

export const WORKER_CONTEXTS = ["staging", "prod"];
export const WORKER_CONFIG = { deployments: [{ name: "shop", sourceRef: SHOP, targetPattern: ".*", interval: "1h" }] };
