import { beforeAll, describe, test } from "vitest";
import { images, sharedCluster, uniqueName } from "../index.ts";

const cluster = sharedCluster();
let namespace = "";
beforeAll(async () => {
  namespace = await cluster.namespace();
});

/** Creates a workload, and returns ways to look at it. */
async function create(resource, image, spec = {}) {
  const name = uniqueName();
  const labels = { app: name };
  const isJob = resource === "jobs";
  const path = `/apis/${isJob ? "batch" : "apps"}/v1/namespaces/${namespace}/${resource}`;
  const pod = { containers: [{ name: "main", image }], restartPolicy: isJob ? "Never" : "Always" };
  const base = isJob ? { backoffLimit: 0 } : { selector: { matchLabels: labels } };
  const template = { metadata: { labels }, spec: pod };
  await cluster.api("POST", path, { metadata: { name }, spec: { ...base, template, ...spec } });
  const pods = async () => (await cluster.get(`/api/v1/namespaces/${namespace}/pods?labelSelector=app=${name}`)).items;
  return {
    name,
    pods,
    status: async () => (await cluster.get(`${path}/${name}`)).status,
    container: async () => (await pods())[0]?.status.containerStatuses?.[0],
  };
}

describe.concurrent("the stand-in kubelet", () => {
  test("rolls a Deployment out, and removes its Pods with it", async ({ expect }) => {
    const { name, status, pods } = await create("deployments", "registry.example/web:1", { replicas: 2 });
    await expect.poll(status).toMatchObject({ availableReplicas: 2 });
    await cluster.kubectl(["delete", "deployment", name, "-n", namespace]);
    await expect.poll(pods).toEqual([]);
  });

  test("runs a DaemonSet on both nodes", async ({ expect }) => {
    await expect.poll((await create("daemonsets", "agent")).status).toMatchObject({ numberAvailable: 2 });
  });

  test("finishes Jobs, and fails those that ask", async ({ expect }) => {
    await expect.poll((await create("jobs", "migrate")).status).toMatchObject({ succeeded: 1 });
    await expect.poll((await create("jobs", images.failing)).status).toMatchObject({ failed: 1 });
  });

  test("shows a crash loop, with its log", async ({ expect }) => {
    const { name, container } = await create("deployments", `${images.crashLoop}:2`);
    await expect.poll(container).toMatchObject({ state: { waiting: { reason: "CrashLoopBackOff" } } });
    expect(await cluster.kubectl(["logs", "-n", namespace, "--previous", `deployment/${name}`])).toContain("fatal:");
  });

  test("shows a bad image, with an event", async ({ expect }) => {
    const { container } = await create("deployments", images.badImage);
    await expect.poll(container).toMatchObject({ state: { waiting: { reason: "ImagePullBackOff" } } });
    await expect.poll(() => cluster.kubectl(["events", "-n", namespace])).toContain("Back-off pulling image");
  });

  test.for([
    [images.heldPending, "waiting"],
    [images.heldRunning, "running"],
  ])("holds %s until it is released", async ([image, state], { expect }) => {
    const { container, status } = await create("jobs", image);
    await expect.poll(container).toMatchObject({ ready: false, state: { [state]: {} } });
    await cluster.release(namespace, image);
    await expect.poll(status).toMatchObject({ succeeded: 1 });
  });

  test("binds a StatefulSet's claim", async ({ expect }) => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const { name } = await create("statefulsets", "db", {
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec }],
    });
    const claim = () => cluster.get(`/api/v1/namespaces/${namespace}/persistentvolumeclaims/data-${name}-0`);
    await expect.poll(claim).toMatchObject({ status: { phase: "Bound" } });
  });
});
