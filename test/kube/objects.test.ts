import { beforeAll, expect, onTestFinished, test } from "vitest";
import { exec, images, sharedCluster, startControlPlane, tool, uniqueName } from "../rig/index.ts";
import { CONFIG_MAP, configMap, connectTo, testProxy, withCode } from "./connect.ts";

const rig = sharedCluster();
let namespace: string;
const at = (name?: string) => ({ type: CONFIG_MAP, namespace, name });
beforeAll(async () => {
  namespace = await rig.namespace();
});

test("applies, reads, patches, replaces and deletes", async () => {
  const cluster = connectTo(rig);
  const applied = await cluster.apply(at("a"), configMap("a", { k: "1" }));
  expect(applied.metadata.managedFields).toMatchObject([{ manager: "fairlead", operation: "Apply" }]);
  expect((await cluster.patch(at("a"), "merge", { data: { k: "2" } })).data).toEqual({ k: "2" });
  await expect(cluster.replace(at("a"), applied)).rejects.toMatchObject({ status: 409, reason: "Conflict" });
  await expect(cluster.apply(at("a"), configMap("a", { k: "3" }))).rejects.toMatchObject({
    causes: [{ reason: "FieldManagerConflict", field: ".data.k" }],
  });
  await cluster.apply(at("a"), configMap("a", { k: "3" }), { force: true });
  const light = await cluster.get(at("a"), { metadataOnly: true });
  expect(light).toEqual({ apiVersion: "v1", kind: "ConfigMap", metadata: expect.objectContaining({ name: "a" }) });
  expect(await cluster.delete(at("a"), { uid: applied.metadata.uid })).toBe(true);
  expect(await cluster.delete(at("a"))).toBe(false);
  expect(await cluster.get(at("a"))).toBeUndefined();
});

test("dry-runs and failed preconditions change nothing", async () => {
  const cluster = connectTo(rig);
  const made = await cluster.create(at(), configMap("kept", { k: "1" }));
  await cluster.apply(at("kept"), configMap("kept", { k: "2" }), { dryRun: true, force: true });
  expect(await cluster.delete(at("kept"), { dryRun: true })).toBe(true);
  expect(await cluster.delete(at("kept"), { uid: "another" })).toBe(false);
  await expect(cluster.delete(at("kept"), { resourceVersion: "1" })).rejects.toMatchObject({ status: 409 });
  expect(await cluster.get(at("kept"))).toEqual(made);
});

test("text that YAML would refuse or fold survives an apply", async () => {
  const data = { k: "a\u007f\u0080\u0085 \u2028 \u2029\ufeff\uffff😀\u0000\t/é" };
  expect((await connectTo(rig).apply(at("text"), configMap("text", data))).data).toEqual(data);
});

test("a name cannot change the path", async () => {
  const cluster = connectTo(rig);
  for (const name of ["", "..", "a/../b", undefined]) {
    await expect(cluster.delete(at(name))).rejects.toMatchObject(withCode("invalid-name"));
  }
  expect(await cluster.get(at("kube-root-ca.crt?x=#"))).toBeUndefined();
});

test("a misspelt field is refused without a retry, and warnings are passed on", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy);
  await expect(cluster.apply(at("b"), { ...configMap("b"), dta: {} })).rejects.toThrow(/dta/);
  expect(proxy.requests).toHaveLength(1);
  await expect(cluster.create(at(), { ...configMap("b"), dta: {} })).rejects.toThrow(/unknown field "dta"/);
  const warnings: string[] = [];
  await cluster.patch(at("kept"), "merge", { one: 1, two: 2 }, { onWarning: (text) => warnings.push(text) });
  expect(warnings).toEqual(['unknown field "one"', 'unknown field "two"']);
});

test("a list is paged, starts again when its token expires, and types its items", async () => {
  const proxy = await testProxy();
  const own = { type: CONFIG_MAP, namespace: await rig.namespace() };
  const direct = connectTo(rig);
  const labelled = (name: string) => ({ ...configMap(name), metadata: { name, labels: { mine: "yes" } } });
  await Promise.all(Array.from({ length: 505 }, (_, n) => direct.create(own, labelled(`c${n}`))));
  proxy.injectNext({ status: 410, reason: "Expired" }, ({ query }) => query.has("continue"));
  const { items } = await connectTo(proxy).list(own, { labelSelector: "mine=yes", metadataOnly: true });
  expect(items).toHaveLength(505);
  expect(items[504]).toMatchObject({ apiVersion: "v1", kind: "ConfigMap" });
  expect(proxy.requests.map(({ status }) => status)).toEqual([200, 410, 200, 200]);
  expect((await direct.list(own, { labelSelector: "mine=no", metadataOnly: true })).items).toEqual([]);
});

test("a proxy's own answer is never taken for absence", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy);
  proxy.inject(() => ({ status: 404, body: "no such route" }));
  await expect(cluster.get(at("x"))).rejects.toThrow(/404: no such route/);
  await expect(cluster.delete(at("x"))).rejects.toMatchObject({ status: 404 });
  for (const body of ["<html>Sign in</html>", {}]) {
    proxy.inject(() => ({ status: 200, body }));
    await expect(cluster.get(at("x"))).rejects.toMatchObject(withCode("cluster-bad-answer"));
    await expect(cluster.list(at())).rejects.toMatchObject(withCode("cluster-bad-answer"));
    await expect(cluster.resolve("v1", "Pod")).rejects.toMatchObject(withCode("cluster-bad-answer"));
  }
});

test("discovery is two requests, shared, and finds a new CRD after a refresh", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy);
  const group = `${uniqueName()}.test`;
  const found = await Promise.all([cluster.resolve("apps/v1", "Deployment"), cluster.resolve(`${group}/v1`, "Parcel")]);
  expect(found).toEqual([
    { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments", namespaced: true, shortNames: ["deploy"] },
    undefined,
  ]);
  expect(await cluster.resolveAnyVersion("autoscaling/v2beta1", "HorizontalPodAutoscaler")).toMatchObject({
    apiVersion: "autoscaling/v2",
  });
  expect(await cluster.capabilities.isNamespaced("v1", "Node")).toBe(false);
  expect(proxy.requests.map(({ path }) => path).sort()).toEqual(["/api", "/apis"]);

  const refreshed = () => {
    cluster.refreshDiscovery();
    return cluster.resolve(`${group}/v1`, "Parcel");
  };
  await Promise.all(Array.from({ length: 20 }, refreshed));
  expect(proxy.requests).toHaveLength(4);

  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  await rig.api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: `parcels.${group}` },
    spec: { group, scope: "Namespaced", names: { kind: "Parcel", plural: "parcels" }, versions },
  });
  await expect.poll(refreshed).toBeDefined();
  const parcel = { apiVersion: `${group}/v1`, kind: "Parcel", metadata: { name: "p" }, size: 9007199254740993n };
  const type = { apiVersion: `${group}/v1`, kind: "Parcel", plural: "parcels", namespaced: true };
  expect((await cluster.apply({ type, namespace, name: "p" }, parcel)).size).toBe(9007199254740993n);
});

test("without aggregated discovery only the needed groups are asked, and a dead one harms only itself", async () => {
  const proxy = await testProxy();
  proxy.inject(({ path }) =>
    path === "/apis/batch/v1" ? { status: 503 } : { requestHeaders: { accept: "application/json" } },
  );
  const cluster = connectTo(proxy);
  expect(await cluster.resolve("v1", "Pod")).toMatchObject({ plural: "pods", namespaced: true });
  expect(await cluster.resolve("nothing.test/v1", "Thing")).toBeUndefined();
  expect(proxy.requests.map(({ path }) => path).sort()).toEqual(["/api", "/api/v1", "/apis"]);
  await expect(cluster.resolve("batch/v1", "Job")).rejects.toMatchObject(withCode("discovery-failed"));
  expect(await cluster.capabilities.apiVersions()).toEqual(expect.arrayContaining(["batch/v1", "apps/v1/Deployment"]));
  proxy.inject();
  expect(await cluster.resolve("batch/v1", "Job")).toMatchObject({ plural: "jobs" });
});

test("lends a kubeconfig that kubectl accepts, and tells the version", async () => {
  const { capabilities } = connectTo(rig);
  const printed = await capabilities.withKubeconfig((path) =>
    exec(tool("kubectl"), ["--kubeconfig", path, "get", "--raw", "/version"]),
  );
  expect(await capabilities.kubeVersion()).toBe(JSON.parse(printed).gitVersion);
});

test("tells the time by the server's clock", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy);
  proxy.inject(() => ({ headers: { date: "Tue, 01 Jun 2010 12:00:00 GMT" } }));
  await cluster.get(at("x"));
  expect(new Date(cluster.now()).toISOString()).toMatch(/^2010-06-01T12:0/);
});

test("a dead aggregated API is neither absent nor in the way", async () => {
  // Its own control plane, as it would stall the shared one's namespace deletions.
  const plane = await startControlPlane();
  onTestFinished(() => plane.stop());
  const service = { namespace: "default", name: "missing" };
  await plane.api("POST", "/apis/apiregistration.k8s.io/v1/apiservices", {
    metadata: { name: "v1.dead.test" },
    spec: { group: "dead.test", version: "v1", groupPriorityMinimum: 100, versionPriority: 100, service },
  });
  const cluster = connectTo(plane);
  const outcome = () => {
    cluster.refreshDiscovery();
    return cluster.resolveAnyVersion("dead.test/v2", "Thing").catch((error) => error);
  };
  await expect.poll(outcome).toMatchObject(withCode("discovery-failed"));
  expect(await cluster.resolve("apps/v1", "Deployment")).toMatchObject({ plural: "deployments" });
});

test("reads a container's last log lines", async () => {
  const cluster = connectTo(rig);
  const pod = { metadata: { name: "p" }, spec: { containers: [{ name: "main", image: images.crashLoop }] } };
  await expect.poll(async () => (await rig.api("POST", `/api/v1/namespaces/${namespace}/pods`, pod)).status).toBe(201);
  await expect
    .poll(() => cluster.logs(namespace, "p", { container: "main", previous: true, tailLines: 5 }))
    .toContain("fatal:");
});
