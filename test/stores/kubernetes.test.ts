import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { StoreBackend } from "../../packages/stores/src/backends/backend.ts";
import { KubernetesStore } from "../../packages/stores/src/backends/kubernetes.ts";
import { connectTo, testProxy, withCode } from "../kube/connect.ts";
import { sharedCluster, uniqueName } from "../rig/index.ts";
import { conformance, ledgerOf, lockOf, releaseLocks, specOf } from "./conformance.ts";

afterAll(releaseLocks);

const rig = sharedCluster();
const target = { project: "shop", target: "prod" };
const backendIn = (namespace: string, via: { kubeconfig: string } = rig, settings = {}) =>
  new StoreBackend(new KubernetesStore(connectTo(via, settings), target, namespace));

describe("conformance", () => {
  conformance(async () => {
    const [cluster, namespace] = [connectTo(rig), uniqueName("store")];
    return (ref) => new KubernetesStore(cluster, ref, namespace);
  });
});

test("reading is one request and writes nothing; locking is two", async () => {
  const proxy = await testProxy();
  const namespace = uniqueName("store");
  const backend = backendIn(namespace, proxy);
  const methods = () => proxy.requests.splice(0).map(({ method }) => method);
  expect(await backend.readLedger()).toBeUndefined();
  expect(methods()).toEqual(["GET"]);
  const first = await lockOf(backend);
  await first.writeLedger(ledgerOf("a"));
  await first.release();
  methods();
  const lock = await lockOf(backend);
  await lock.writeLedger(ledgerOf("b"));
  await lock.release();
  expect(await backend.readLedger()).toEqual(ledgerOf("b"));
  expect(methods()).toEqual(["POST", "GET", "PUT", "DELETE", "GET"]);
});

test("survives losing the answer to every third write", async () => {
  const proxy = await testProxy();
  const backend = backendIn(await rig.namespace(), proxy);
  let writes = 0;
  proxy.inject(({ write }) => (write && writes++ % 3 === 0 ? { reset: "after" } : undefined));
  const lock = await lockOf(backend);
  for (const commit of ["a", "b", "c"]) await lock.writeLedger(ledgerOf(commit));
  await lock.writeSpec(1, specOf("s"));
  await lock.release();
  expect([await backend.readLedger(), await backend.readSpec(1)]).toEqual([ledgerOf("c"), specOf("s")]);
  expect(await backend.breakLock()).toBeUndefined();
});

test("a lease's age is judged by the server's clock, whatever the holder's says", async () => {
  const namespace = await rig.namespace();
  vi.useFakeTimers({ toFake: ["Date"], now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  await new KubernetesStore(connectTo(rig), target, namespace).putLease(
    { holder: "slow clock", ttlMs: 60_000 },
    undefined,
  );
  vi.setSystemTime(4e12);
  const store = new KubernetesStore(connectTo(rig), target, namespace);
  expect((await store.getLease())?.ageMs).toBeLessThan(60_000);
  vi.useRealTimers();
  await expect.poll(async () => (await store.getLease())?.ageMs).toBeGreaterThan(0);
});

test("renewals do not queue behind the cluster's limit", async () => {
  const proxy = await testProxy();
  const lock = await lockOf(backendIn(await rig.namespace(), proxy, { qps: 0.001, burst: 1 }), { ttlMs: 3000 });
  await expect.poll(() => proxy.requests.filter(({ method }) => method === "PUT").length).toBeGreaterThan(1);
  expect(lock.signal.aborted).toBe(false);
});

test("needs only the documented rights, and names the remedy without them", async () => {
  const namespace = await rig.namespace();
  const user = await rig.limitedUser(
    [
      { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "create", "update", "delete"] },
      { apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs: ["get", "create", "update", "delete"] },
    ],
    namespace,
  );
  const lock = await lockOf(backendIn(namespace, user));
  await lock.writeSpec(1, specOf("s"));
  for (const commit of ["a", "b"]) await lock.writeLedger(ledgerOf(commit));
  await lock.erase();
  const elsewhere = backendIn("fairlead-system", user);
  await expect(elsewhere.readLedger()).rejects.toThrow(/fairlead-system.*backend\.configs\.namespace/);
  await expect(lockOf(elsewhere)).rejects.toMatchObject(withCode("backend-forbidden"));
});
