import { createServer } from "node:https";
import { callOk, call as callOnce, type Endpoint, type Reply, type Untyped } from "../api.ts";
import { listen } from "../ports.ts";
import { behaviourOf } from "./images.ts";
import { podStatus } from "./pod-status.ts";
import { watch } from "./watch.ts";

const NODES = ["node-1", "node-2"];

/** Throws where the server was only busy, so that the watch tries again. */
async function call(...request: Parameters<typeof callOnce>): Promise<Reply> {
  const reply = await callOnce(...request);
  if (reply.status === 429 || reply.status >= 500) throw new Error(`${request[2]} answered ${reply.status}`);
  return reply;
}

/**
 * Stands in for all that a control plane lacks: kubelets, a scheduler, a volume provisioner and a load balancer.
 * No container runs. Returns the URL of its server, which borrows the API server's certificate and `key`.
 */
export async function startKubelet(endpoint: Endpoint, key: string): Promise<string> {
  const pods = new Map<string, Untyped>();
  const released = new Set<string>();
  const sync = (pod: Untyped): Promise<void> =>
    syncPod(endpoint, pod, (image) => released.has(`${pod.metadata.namespace}/${image}`));

  const server = createServer({ cert: endpoint.ca, key }, async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "https://kubelet");
    const [, route, namespace, name, container] = pathname.split("/");
    const pod = pods.get(`${namespace}/${name}`);
    if (route === "release") {
      released.add(`${searchParams.get("namespace")}/${searchParams.get("image")}`);
      await Promise.all([...pods.values()].map(sync));
      response.end();
    } else if (route === "containerLogs" && pod) response.end(containerLog(pod, container));
    else response.writeHead(404).end();
  });
  const port = await listen(server);
  await Promise.all(NODES.map((name) => callOk(endpoint, "POST", "/api/v1/nodes", node(name, port))));

  void watch(endpoint, "/api/v1/pods", async (pod, deleted) => {
    const id = `${pod.metadata.namespace}/${pod.metadata.name}`;
    if (deleted) return pods.delete(id);
    // A second attempt may come after a newer event.
    if (Number(pods.get(id)?.metadata.resourceVersion) > Number(pod.metadata.resourceVersion)) return;
    pods.set(id, pod);
    return sync(pod);
  });
  void watch(endpoint, "/api/v1/persistentvolumeclaims", (claim, deleted) => syncClaim(endpoint, claim, deleted));
  void watch(endpoint, "/api/v1/services", async (service, deleted) => deleted || syncService(endpoint, service));
  return `https://127.0.0.1:${port}`;
}

function node(name: string, port: number): object {
  return {
    metadata: { name, labels: { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux" } },
    status: {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
      conditions: [{ type: "Ready", status: "True" }],
    },
  };
}

function containerLog(pod: Untyped, name: string | undefined): string {
  const containers: Untyped[] = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
  const image: string = containers.find((container) => container.name === name)?.image ?? "";
  const fails = ["crashLoop", "failing"].includes(behaviourOf(image));
  return `starting ${image}\n${fails ? "fatal: cannot reach the database\n" : ""}`;
}

/** A write that loses a race fails quietly: the watch then delivers the newer Pod, and this runs again. */
async function syncPod(endpoint: Endpoint, pod: Untyped, isReleased: (image: string) => boolean): Promise<void> {
  const { namespace, name, uid, resourceVersion, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  const finished = ["Succeeded", "Failed"].includes(pod.status.phase);
  if (deletionTimestamp) {
    // The Job controller keeps its finalizer on a Pod until that has a final phase.
    if (!finished && pod.metadata.finalizers) {
      await call(endpoint, "PATCH", `${path}/status`, { metadata: { resourceVersion }, status: { phase: "Failed" } });
    } else if (deletionGracePeriodSeconds) {
      await call(endpoint, "DELETE", path, { gracePeriodSeconds: 0, preconditions: { uid } });
    }
  } else if (!pod.spec.nodeName) {
    // A DaemonSet names its Pod's node through affinity.
    const required = pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const target = { kind: "Node", name: required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values[0] ?? NODES[0] };
    await call(endpoint, "POST", `${path}/binding`, { metadata: { name, uid }, target });
  } else if (!finished) {
    const status = podStatus(pod, isReleased);
    if (outline(status) === outline(pod.status)) return;
    const reply = await call(endpoint, "PATCH", `${path}/status`, { metadata: { resourceVersion }, status });
    if (reply.status === 200) await reportBackOffs(endpoint, reply.body);
  }
}

function statuses(status: Untyped): Untyped[] {
  return [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
}

function outline(status: Untyped): string {
  return statuses(status)
    .map(({ image, ready, state }) => [image, ready, Object.keys(state), state.waiting?.reason])
    .join();
}

async function reportBackOffs(endpoint: Endpoint, pod: Untyped): Promise<void> {
  const { namespace, name, uid, creationTimestamp } = pod.metadata;
  for (const { state } of statuses(pod.status).filter(({ state }) => state.waiting?.message)) {
    await call(endpoint, "POST", `/api/v1/namespaces/${namespace}/events`, {
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: "v1", kind: "Pod", namespace, name, uid },
      type: "Warning",
      reason: "BackOff",
      message: state.waiting.message,
      source: { component: "kubelet" },
      firstTimestamp: creationTimestamp,
      lastTimestamp: creationTimestamp,
      count: 1,
    });
  }
}

/** Every claim gets a volume, unless it names one or its storage class is `none`. */
async function syncClaim(endpoint: Endpoint, { metadata, spec }: Untyped, deleted: boolean): Promise<void> {
  const { namespace, name, uid } = metadata;
  if (deleted) await call(endpoint, "DELETE", `/api/v1/persistentvolumes/pvc-${uid}`);
  else if (!spec.volumeName && spec.storageClassName !== "none") {
    await call(endpoint, "POST", "/api/v1/persistentvolumes", {
      metadata: { name: `pvc-${uid}` },
      spec: {
        claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", namespace, name, uid },
        capacity: spec.resources.requests,
        accessModes: spec.accessModes,
        storageClassName: spec.storageClassName,
        volumeMode: spec.volumeMode,
        hostPath: { path: `/volumes/${uid}` },
      },
    });
  }
}

/** Every load balancer gets a host name, unless it asks for a class. */
async function syncService(endpoint: Endpoint, { metadata, spec, status }: Untyped): Promise<void> {
  if (spec.type !== "LoadBalancer" || spec.loadBalancerClass || status.loadBalancer?.ingress) return;
  await call(endpoint, "PATCH", `/api/v1/namespaces/${metadata.namespace}/services/${metadata.name}/status`, {
    status: { loadBalancer: { ingress: [{ hostname: `${metadata.name}.balancer.example` }] } },
  });
}
