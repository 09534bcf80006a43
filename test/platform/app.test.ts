import { join } from "node:path";
import { findProjects, previewOf, Renderer } from "@fairlead/render";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { codes } from "../render/rendering.ts";
import { scratchProject } from "../rig/index.ts";
import { appStep, envOf, HTTP, podOf, rendered, renderedApp } from "./apps.ts";

describe("a service", () => {
  test("gets careful defaults", async () => {
    const { names, get } = await renderedApp({ ports: HTTP });
    expect(names).toEqual(["Deployment/api", "Service/api"]);
    const { spec } = podOf(get("Deployment/api"));
    expect(spec.automountServiceAccountToken).toBe(false);
    expect(spec.containers[0]).toMatchObject({
      image: "acme/api:1",
      readinessProbe: { tcpSocket: { port: "http" } },
      resources: { requests: { cpu: "100m", memory: "128Mi" } },
      securityContext: { allowPrivilegeEscalation: false },
    });
    expect(get("Deployment/api").spec).toMatchObject({
      replicas: 1,
      strategy: { rollingUpdate: { maxUnavailable: 0 } },
    });
  });

  test("never requests more by default than its limit", async () => {
    const { get } = await renderedApp({ resources: { limits: { memory: "64Mi" } } });
    expect(podOf(get("Deployment/api")).spec.containers[0].resources.requests).toEqual({ cpu: "100m" });
  });

  test("with a range leaves replicas to an autoscaler, and has a disruption budget", async () => {
    const { get } = await renderedApp({ scale: { min: 2, max: 10, scaleDown: { step: 1, delay: 600 } } });
    expect(get("Deployment/api").spec).not.toHaveProperty("replicas");
    expect(get("HorizontalPodAutoscaler/api").spec).toMatchObject({
      minReplicas: 2,
      maxReplicas: 10,
      behavior: { scaleDown: { stabilizationWindowSeconds: 600, policies: [{ type: "Pods", value: 1 }] } },
    });
    expect(get("PodDisruptionBudget/api").spec.maxUnavailable).toBe(1);
  });

  test("takes the workspace's defaults, then its own values, then its target's", async () => {
    const defaults = { registry: "r.example", env: [{ name: "A", value: "workspace" }], labels: { team: "x" } };
    const app = {
      ports: HTTP,
      env: [{ name: "B", value: "app" }],
      resources: { requests: { cpu: 1, memory: "1Gi" } },
      scale: { min: 3, max: 9 },
      probes: { liveness: { httpGet: { port: "http" } } },
      ingress: { hosts: ["a.example"], paths: ["/api"] },
      targets: [
        {
          name: "dev",
          env: [{ name: "B", value: "target" }],
          resources: { requests: { cpu: "50m" } },
          scale: { min: 1, max: 1 },
          probes: { liveness: { exec: { command: ["ok"] } }, readiness: null },
          ingress: { hosts: ["dev.example"] },
        },
      ],
    };
    const { get, names } = await renderedApp(app, { modules: { app: { configs: { default: defaults } } } });
    expect(names).toEqual(["Deployment/api", "Ingress/api", "Service/api"]);
    const pod = podOf(get("Deployment/api"));
    const [{ image, resources, livenessProbe, readinessProbe }] = pod.spec.containers;
    expect([image, pod.metadata.labels.team]).toEqual(["r.example/acme/api:1", "x"]);
    expect(envOf(get("Deployment/api"))).toEqual({ A: "workspace", B: "target" });
    expect(resources.requests).toEqual({ cpu: "50m", memory: "1Gi" });
    expect([livenessProbe, readinessProbe]).toEqual([{ exec: { command: ["ok"] } }, undefined]);
    expect(get("Ingress/api").spec.rules).toMatchObject([{ host: "dev.example", http: { paths: [{ path: "/api" }] } }]);
  });
});

test("halt suspends jobs and cron jobs", async () => {
  const halted = { deployMode: "halt" };
  const { get } = await rendered([
    appStep({ ...halted, type: "job" }, "once"),
    appStep({ ...halted, schedule: "@daily" }, "often"),
  ]);
  expect([get("Job/once").spec.suspend, get("CronJob/often").spec.suspend]).toEqual([true, true]);
});

test("config arrives as variables and as YAML, merged for the target, and env beats it", async () => {
  const config = { "page-size": 20, debug: false, price: "$(HOME)$$", nested: { a: 1, b: "no" }, mode: "x" };
  const files = { "configs/db-pool.yaml": { size: 5, idle: 1 }, "configs/db-pool.dev.yml": { size: 2 } };
  const targets = [{ name: "dev", config: { nested: { a: 2 } } }];
  const env = [{ name: "MODE", value: "own" }];
  const { get } = await renderedApp({ config, configs: ["db-pool"], targets, env }, { files });
  const { APP_CONFIG, DB_POOL, ...scalars } = envOf(get("Deployment/api"));
  expect(scalars).toEqual({ PAGE_SIZE: "20", DEBUG: "false", PRICE: "$$(HOME)$$$", MODE: "own" });
  expect(parse(APP_CONFIG, { version: "1.1" }).nested).toEqual({ a: 2, b: "no" });
  expect(parse(DB_POOL)).toEqual({ size: 2, idle: 1 });
});

test("a store's secret goes only into a Secret, and an output stays where it is written", async () => {
  const { get } = await renderedApp({
    env: [
      { name: "KEY", value: "ref://pay/key" },
      { name: "BUCKET", value: "output://infra/bucket" },
    ],
    config: { dsn: "ref://db/dsn" },
    files: { "/etc/tls.key": { contentFrom: "ref://tls/key", mode: "0440" }, "/etc/a.conf": { content: "a" } },
  });
  const deployment = get("Deployment/api");
  expect(JSON.stringify([deployment, get("ConfigMap/api-files")])).not.toContain("ref://");
  expect(envOf(deployment)).toMatchObject({
    KEY: { secretKeyRef: { name: "api-refs", key: "KEY" } },
    BUCKET: "output://infra/bucket",
  });
  expect(Object.values(get("Secret/api-refs").data).map(atob).sort()).toEqual([
    "ref://db/dsn",
    "ref://pay/key",
    "ref://tls/key",
  ]);
  expect(podOf(deployment).spec.volumes[0].secret.items[0].mode).toBe(0o440);
});

test("generated secrets are random, masked and marked, with no warning", async () => {
  const app = { secrets: { key: { type: "token", params: { length: 40 } } } };
  const [first, second] = await Promise.all([renderedApp(app), renderedApp(app)]);
  const token = atob(first.get("Secret/api-key").data.token);
  expect(token).toMatch(/^[A-Za-z0-9]{40}$/);
  expect(atob(second.get("Secret/api-key").data.token)).not.toBe(token);
  expect(first.secrets).toContain(token);
  expect(first.resources.at(-1).unstable).toEqual([["data", "token"]]);
  expect(first.warnings).toEqual([]);
});

test("requireHttps speaks the language of the Ingress's class, and warns where it knows none", async () => {
  const app = (className) => ({ ports: HTTP, ingress: { hosts: ["a.example"], requireHttps: true, className } });
  const [alb, other] = await Promise.all([renderedApp(app("alb")), renderedApp(app("kong"))]);
  expect(alb.get("Ingress/api").metadata.annotations).toMatchObject({
    "alb.ingress.kubernetes.io/ssl-redirect": "443",
    "alb.ingress.kubernetes.io/target-type": "ip",
  });
  expect([codes(alb.warnings), codes(other.warnings)]).toEqual([[], ["module-warning"]]);
});

test.each([
  [{ imagetag: "2" }, /fairlead.yaml:\d+:\d+: steps\[0\].app.imagetag is not a known field. Did you mean "imageTag"/],
  [{ imageTag: 1.1 }, /imageTag must be text, so put it in quotes/],
  [{ image: "a:1" }, /second tag/],
  [{ targets: [{ name: "deb" }] }, /not a target of the project. Did you mean "dev"/],
  [{ type: "job", scale: { min: 2 } }, /scale works only in an app of type service/],
  [{ type: "cron" }, /schedule is missing/],
  [{ scale: { min: 3, max: 2 } }, /below its scale.min/],
  [{ scale: { targetCPUUtilizationPercentage: 70 } }, /needs a scale.max/],
  [{ env: [{ name: "A", value: "secret://nope/key" }] }, /has no secret "nope"/],
  [{ secrets: { a: { type: "external", data: { k: "plain-text" } } } }, /each value must be a ref:\/\/\.$/],
  [{ config: { a: { b: "ref://x/y" } } }, /a.b is a reference/],
  [{ config: { "a-b": 1, a_b: 2 } }, /both give the variable A_B/],
  [{ config: { a: "x".repeat(140_000) } }, /128 KiB/],
  [{ config: { a: "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]" } }, /SOPS ciphertext/],
  [{ configs: ["gone"] }, /no configs\/gone.yaml/],
  [{ files: { "/a": { path: "../../etc/passwd" } } }, /leaves the repository/],
  [{ ingress: { hosts: ["a.example"] } }, /needs a service with a TCP port/],
  [{ ports: HTTP, prometheus: { endpoints: [{ port: "htp" }] } }, /Did you mean "http"/],
  [{ accessories: { db: { module: "postgress" } } }, /Did you mean "postgres"/],
  [{ dependencies: [{ name: "gone" }] }, /"gone" is no app/],
  [{ dependencies: [{ name: "${{ project.name }}" }] }, /cannot hold an expression/],
])("a mistake is named: %#", async (app, message) => {
  expect((await renderedApp(app)).text).toMatch(message);
});

describe("dependencies", () => {
  test("give hosts and order the projects, also when the other lies outside the chosen folder", async () => {
    const project = (name, step) => ({ name, targets: { dev: { namespace: `${name}-ns` } }, steps: [step] });
    const { directory } = scratchProject({
      ".git/config": "",
      "a/fairlead.yaml": project("a", appStep({ dependencies: [{ name: "user-api" }] })),
      "b/fairlead.yaml": project("b", appStep({ ports: [...HTTP, { name: "grpc", port: 9000 }] }, "user-api")),
    });
    const [a] = (await findProjects(join(directory, "a"))).projects;
    expect(a.targets[0].dependsOn).toEqual([{ project: "b", target: "dev" }]);
    const { spec } = await new Renderer({ onSecret() {} }).render(a, a.targets[0], undefined);
    expect(envOf(spec.resources[0].attributes)).toEqual({
      USER_API_HTTP_HOST: "user-api.b-ns.svc.cluster.local:8080",
      USER_API_GRPC_HOST: "user-api.b-ns.svc.cluster.local:9000",
    });
  });

  test("and overrides follow a fleet's groups, and work in a preview", async () => {
    const override = (name) => ({ name, env: [{ name: "FROM", value: name }] });
    const dependencies = [{ name: "db", target: "base", previewTarget: "base-us" }, { name: "own" }];
    const steps = [
      appStep({ dependencies, targets: ["prod-us", "prod", "preview"].map(override) }),
      appStep({ ports: HTTP }, "own"),
    ];
    const fleet = (namespace) => ({ clusters: {}, namespace });
    const extensions = [{ kind: "kubernetesNamespace", kubernetesNamespace: { namespace: "try" } }];
    const { directory } = scratchProject({
      "clusters.yaml": { clusters: { eu: {}, us: {} } },
      "a/fairlead.yaml": { name: "a", targets: { prod: fleet("a") }, preview: { context: "us", extensions }, steps },
      "b/fairlead.yaml": { name: "b", targets: { base: fleet("b") }, steps: [appStep({ ports: HTTP }, "db")] },
    });
    const [a] = (await findProjects(directory)).projects;
    const env = async (project, index) => {
      const { spec } = await new Renderer({ onSecret() {} }).render(project, project.targets[index], undefined);
      return envOf(spec.resources[0].attributes);
    };
    expect(a.targets.map(({ dependsOn }) => dependsOn[0].target)).toEqual(["base-eu", "base-us"]);
    expect([(await env(a, 0)).FROM, (await env(a, 1)).FROM]).toEqual(["prod", "prod-us"]);
    expect(await env(await previewOf(a, 7), 0)).toEqual({
      FROM: "preview",
      DB_HTTP_HOST: "db.b.svc.cluster.local:8080",
      OWN_HTTP_HOST: "own.try-pr-7.svc.cluster.local:8080",
    });
  });

  test("order the steps of one project, and may be mutual only if one is not ordered", async () => {
    const pair = (ordered) => [
      appStep({ ports: HTTP, dependencies: [{ name: "b" }] }, "a"),
      appStep({ ports: HTTP, dependencies: [{ name: "a", ordered }] }, "b"),
    ];
    expect((await rendered(pair(true))).text).toContain("a -> b -> a");
    const { steps, get } = await rendered(pair(false));
    expect(steps.map(({ dependsOn }) => dependsOn)).toEqual([["b"], []]);
    expect(envOf(get("Deployment/b"))).toEqual({ A_HTTP_HOST: "a.shop.svc.cluster.local:8080" });
  });
});
