import { join } from "node:path";
import { describe, test } from "vitest";
import {
  actions,
  deployment,
  fairlead,
  job,
  project,
  readFiles,
  root,
  scratchProject,
  secret,
  sharedCluster,
  uniqueName,
} from "../rig/index.ts";
import { appStep, envOf, HTTP, podOf } from "./apps.ts";

const API = deployment("api");

function appProject(app, files = {}) {
  const made = project([], { files });
  const set = (changes = {}, config = {}) => made.configure({ steps: [appStep({ ...app, ...changes })], ...config });
  set();
  return [made, set];
}

describe.concurrent("on a cluster", () => {
  test("generated secrets outlive edits and rollbacks, and a database's goes only with approval", async ({
    expect,
  }) => {
    const [app, set] = appProject({
      secrets: { admin: { type: "basic" } },
      accessories: { db: { module: "postgres" } },
    });
    const values = () =>
      Promise.all(["api-admin", "api-db"].map(async (name) => (await app.live(secret(name, {}))).data));
    const first = await app.apply();
    const generated = await values();
    expect(JSON.stringify(first)).not.toContain(generated[1].password);
    expect(actions(await app.plan({ full: true }))).toEqual([]);
    set({ imageTag: "2" });
    expect(actions(await app.apply())).toEqual(["update Deployment/api"]);
    expect(actions(await app.must("rollback"))).toEqual(["update Deployment/api"]);
    expect(await values()).toEqual(generated);
    set({ accessories: {} });
    expect(actions(await app.plan())).toEqual(
      expect.arrayContaining(["orphan Secret/api-db", "orphan PersistentVolumeClaim/api-db"]),
    );
  });

  test("a changed secret, file or config rolls the Pods, which carry a count and no checksum", async ({ expect }) => {
    const settings = (pin, content) => ({
      secrets: { card: { type: "opaque", data: { pin } } },
      env: [{ name: "PIN", value: "secret://card/pin" }],
      files: { "/etc/app.conf": { content } },
    });
    const [app, set] = appProject({ ...settings("1234", "a"), ports: HTTP });
    const annotations = async () => podOf(await app.live(API)).metadata.annotations;
    await app.apply({ wait: false });
    set(settings("5678", "a"));
    expect(actions(await app.apply({ wait: false }))).toEqual(["update Deployment/api", "update Secret/api-card"]);
    expect(await annotations()).toEqual({ "fairlead.dev/config-version": "2" });
    expect(actions(await app.plan({ full: true }))).toEqual([]);
    set(settings("5678", "b"));
    expect(actions(await app.apply({ wait: false }))).toEqual(["update ConfigMap/api-files", "update Deployment/api"]);
    set({ ...settings("5678", "b"), ingress: { hosts: ["a.example"] } });
    expect(actions(await app.plan())).toEqual(["create Ingress/api"]);
    set({ ...settings("5678", "b"), config: { mode: "fast" } });
    expect(actions(await app.plan())).toEqual(["update Deployment/api"]);
  });

  test("a secret that is rotated in its store rolls the Pods", async ({ expect }) => {
    const workspace = (value) => ({
      "workspaces/dev.yaml": { secretStore: { provider: { fake: { data: [{ key: "pay", value }] } } } },
    });
    const [app, set] = appProject({ env: [{ name: "KEY", value: "ref://pay" }] }, workspace("first-value"));
    set({}, { targets: { main: { workspace: "dev" } } });
    await app.apply({ wait: false });
    expect(actions(await app.plan())).toEqual([]);
    app.write(workspace("second-value"));
    expect(actions(await app.apply({ wait: false }))).toEqual(["update Deployment/api", "update Secret/api-refs"]);
    expect(JSON.stringify(await app.live(API))).not.toContain("second-value");
    expect(actions(await app.plan())).toEqual([]);
  });

  test("an autoscaled app keeps its replicas, halts to zero, and comes back", async ({ expect }) => {
    const [app, set] = appProject({ scale: { min: 1, max: 5 } });
    const replicas = async () => (await app.live(API)).spec.replicas;
    await app.apply({ wait: false });
    await app.patch(API, { spec: { replicas: 3 } }, "kube-controller-manager", "scale");
    set({ imageTag: "2" });
    await app.apply({ wait: false });
    expect(await replicas()).toBe(3);
    set({ targets: [{ name: "main", deployMode: "halt" }] });
    expect(actions(await app.apply())).toEqual(["delete HorizontalPodAutoscaler/api", "update Deployment/api"]);
    expect(await replicas()).toBe(0);
    set();
    expect((await app.apply()).warnings).toEqual([]);
    expect(await replicas()).toBe(1);
    expect(actions(await app.plan({ full: true }))).toEqual([]);
  });

  test("a changed job runs anew, and an unchanged one does not", async ({ expect }) => {
    const [app, set] = appProject({ type: "job", command: ["migrate"] });
    await app.apply();
    expect(actions(await app.plan({ full: true }))).toEqual([]);
    set({ imageTag: "2" });
    expect(actions(await app.apply())).toEqual(["replace Job/api"]);
    expect((await app.live(job("api"))).status.succeeded).toBe(1);
  });

  test.for(["baseline", "restricted"])("Pods are admitted at the Pod Security level %s", async (level, { expect }) => {
    const accessories = { pg: { module: "postgres" }, my: { module: "mysql" } };
    const files = { "/etc/a": { content: "a" } };
    const [app] = appProject({
      ports: HTTP,
      files,
      accessories,
      ...(level === "restricted" && { podSecurity: level }),
    });
    const labels = { "pod-security.kubernetes.io/enforce": level };
    await app.cluster.api("POST", "/api/v1/namespaces", { metadata: { name: app.name, labels } });
    await app.apply();
    expect((await app.cluster.get(`/api/v1/namespaces/${app.name}/pods`)).items).toHaveLength(3);
  });

  test("the example applies through the built CLI, and then plans nothing", async ({ expect }) => {
    const cluster = sharedCluster();
    const unique = uniqueName();
    const files = Object.entries(readFiles(join(root, "examples/platform"))).map(([path, content]) => [
      path,
      String(content).replace(/namespace: (orders|storefront)/, `namespace: ${unique}-$1`),
    ]);
    const options = { cwd: scratchProject(Object.fromEntries(files)).directory, kubeconfig: cluster.kubeconfig };
    const applied = await fairlead(["apply", "--yes", "--json"], options);
    expect(applied.json.targets.flatMap(({ errors, warnings }) => [...errors, ...warnings])).toEqual([]);
    const live = (project, name) => cluster.get(`/apis/apps/v1/namespaces/${unique}-${project}/deployments/${name}`);
    const [api, cache, web] = await Promise.all([
      live("orders", "api"),
      live("orders", "api-cache"),
      live("storefront", "web"),
    ]);
    expect(envOf(api).CACHE_URL).toBe("redis://:$(CACHE_PASSWORD)@api-cache:6379");
    expect(podOf(cache).spec.containers[0].args).toContain("256mb");
    expect(envOf(web).API_HTTP_HOST).toBe(`api.${unique}-orders.svc.cluster.local:8080`);
    expect((await fairlead(["plan", "--full", "--detailed-exit-code"], options)).code).toBe(0);
  });
});
