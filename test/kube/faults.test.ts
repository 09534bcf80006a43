import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { Clusters } from "@fairlead/kube";
import { beforeAll, describe, expect, test } from "vitest";
import { freePorts, sharedCluster, uniqueName } from "../rig/index.ts";
import type { Fault } from "../rig/proxy.ts";
import { CONFIG_MAP, configMap, connectTo, connectWith, kubeconfigOf, testProxy, withCode } from "./connect.ts";
import { relay, serve } from "./tunnels.ts";

const rig = sharedCluster();
let namespace: string;
const at = (name?: string) => ({ type: CONFIG_MAP, namespace, name });
const times = <T>(count: number, make: () => T) => Promise.all(Array.from({ length: count }, make));
beforeAll(async () => {
  namespace = await rig.namespace();
});

describe.each([{ http1: false }, { http1: true }])("with %j", (options) => {
  test.each<Fault>([
    { status: 429, headers: { "retry-after": "0" } },
    { status: 500, message: "etcdserver: leader changed" },
    { status: 502, body: "Bad Gateway" },
    { reset: "before" },
    { reset: "after" },
    { reset: "midway" },
    { hang: true },
  ])("an apply rides out %j", async (fault) => {
    const proxy = await testProxy(options);
    const name = uniqueName();
    proxy.injectNext(fault);
    const cluster = connectTo(proxy, fault.hang ? { timeout: 1 } : {});
    expect((await cluster.apply(at(name), configMap(name, { k: "v" }))).data).toEqual({ k: "v" });
    expect(proxy.requests.length).toBeGreaterThan(1);
  });

  test("reuses connections under the concurrency limit", async () => {
    const proxy = await testProxy(options);
    proxy.inject(() => ({ delayMs: 5 }));
    const cluster = connectTo(proxy, { concurrency: 4 });
    await times(40, () => cluster.get(at("x")));
    expect(proxy.requests).toHaveLength(40);
    expect(proxy.counts.peakInFlight).toBeLessThanOrEqual(4);
    expect(proxy.counts.connections).toBeLessThanOrEqual(options.http1 ? 4 : 1);
  });

  test("rides out being cut off", async () => {
    const proxy = await testProxy(options);
    const cluster = connectTo(proxy);
    await cluster.get(at("x"));
    proxy.cutOff();
    setTimeout(proxy.restore, 500);
    expect(await times(100, () => cluster.get(at("x")))).toHaveLength(100);
  });

  test("follows through dropped, silent and expired watches", async () => {
    const proxy = await testProxy(options);
    const direct = connectTo(rig);
    const own = { type: CONFIG_MAP, namespace: await rig.namespace() };
    const put = (name: string, k: string) => direct.apply({ ...own, name }, configMap(name, { k }));
    await put("a", "0");
    const seen: string[] = [];
    const stop = new AbortController();
    const following = connectTo(proxy, { timeout: 1, concurrency: 1 }).follow(own, {
      signal: stop.signal,
      fieldSelector: "metadata.name!=kube-root-ca.crt",
      onChange: (type, { metadata }) => seen.push(`${type} ${metadata.name}`),
      onSynced: () => seen.push("synced"),
    });
    await expect.poll(() => seen).toEqual(["ADDED a", "synced"]);
    for (const how of ["end", "reset", "silence"] as const) {
      await expect.poll(() => proxy.dropWatches(how), { interval: 20 }).toBe(1);
      await put(how, "0");
      await expect.poll(() => seen.at(-1)).toBe(`ADDED ${how}`);
    }
    expect(seen).toHaveLength(5);

    const changed = Promise.withResolvers<void>();
    const expired = `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } })}\n`;
    let held = false;
    proxy.inject(async () => {
      held = true;
      await changed.promise;
      proxy.inject();
      return { status: 200, body: expired };
    });
    await expect.poll(() => held).toBe(true);
    await direct.delete({ ...own, name: "a" });
    await put("end", "1");
    changed.resolve();
    await expect.poll(() => seen.slice(5)).toEqual(["DELETED a", "MODIFIED end"]);
    stop.abort();
    await following;
  });
});

test("watches take neither the limit nor all the streams", async () => {
  const proxy = await testProxy({ maxStreams: 4 });
  const cluster = connectTo(proxy, { concurrency: 1 });
  const stop = new AbortController();
  const following = times(10, () => cluster.follow(at("x"), { signal: stop.signal, onChange() {} }));
  await expect.poll(() => proxy.requests.filter(({ watch }) => watch).length).toBe(10);
  expect(await cluster.get(at("x"))).toBeUndefined();
  stop.abort();
  await following;
});

test("a watch that is forbidden rejects", async () => {
  const user = await rig.limitedUser([{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }], namespace);
  const options = { signal: new AbortController().signal, onChange() {} };
  await expect(connectTo(user).follow(at(), options)).rejects.toMatchObject({ status: 403 });
});

test("requests in flight finish after GOAWAY, and later ones use a new connection", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy, { concurrency: 5 });
  proxy.inject(() => void (proxy.requests.length === 10 && proxy.goAway()));
  await times(40, () => cluster.get(at("x")));
  expect(proxy.counts.connections).toBe(2);
});

test("waits as Retry-After says", async () => {
  const proxy = await testProxy();
  const arrivals: number[] = [];
  proxy.inject(() =>
    arrivals.push(performance.now()) === 1 ? { status: 429, headers: { "retry-after": "1" } } : undefined,
  );
  await connectTo(proxy).get(at("x"));
  expect((arrivals[1] as number) - (arrivals[0] as number)).toBeGreaterThanOrEqual(1000);
});

test("contexts of one identity share a connection and a rate", async () => {
  const proxy = await testProxy();
  const clusters = new Clusters(readFileSync(proxy.kubeconfigWith("a", "b"), "utf8"));
  const [a, b] = [clusters.connect("a", { qps: 0.01, burst: 3 }), clusters.connect("b", {})];
  const stop = new AbortController();
  const calls = Promise.allSettled([a, b, a, b, a, b].map((cluster) => cluster.get(at("x"), { signal: stop.signal })));
  await expect.poll(() => proxy.requests.filter(({ status }) => status).length).toBe(3);
  await b.get(at("x"), { urgent: true });
  stop.abort();
  await calls;
  expect(proxy.requests).toHaveLength(4);
  expect(proxy.counts.connections).toBe(1);
  clusters.close();
});

test("a failing webhook gets only a few tries", async () => {
  const proxy = await testProxy();
  proxy.inject(() => ({
    status: 500,
    message: 'Internal error occurred: failed calling webhook "a.test": no endpoints',
  }));
  await expect(connectTo(proxy).apply(at("w"), configMap("w"))).rejects.toMatchObject({ status: 500 });
  expect(proxy.requests.length).toBeLessThanOrEqual(4);
});

test("a create whose answer was lost says so, and is not repeated if it would make a second object", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy);
  proxy.injectNext({ reset: "after" });
  await expect(cluster.create(at(), configMap("lost"))).rejects.toMatchObject({ status: 409, afterLostAnswer: true });
  proxy.injectNext({ reset: "after" });
  const generated = { ...configMap(""), metadata: { generateName: "g-" } };
  await expect(cluster.create(at(), generated)).rejects.toMatchObject(withCode("cluster-unreachable"));
  expect(proxy.requests).toHaveLength(3);
});

test("the fence is checked after queueing and before each retry", async () => {
  const proxy = await testProxy();
  const cluster = connectTo(proxy, { concurrency: 1 });
  const lapse = new AbortController();
  const fence = { signal: lapse.signal, check: () => lapse.signal.throwIfAborted() };
  proxy.inject(() => {
    lapse.abort(new Error("lapsed"));
    return { status: 503 };
  });
  const writes = ["f1", "f2"].map((name) => cluster.apply(at(name), configMap(name), { fence }));
  expect(await Promise.allSettled(writes)).toMatchObject(Array(2).fill({ reason: { message: "lapsed" } }));
  expect(proxy.requests).toHaveLength(1);
});

test("an abort or a close ends calls that are in flight or queued", async () => {
  const proxy = await testProxy();
  const clusters = new Clusters(readFileSync(proxy.kubeconfig, "utf8"));
  const cluster = clusters.connect(undefined, { concurrency: 1 });
  proxy.inject(() => ({ hang: true }));
  const inFlight = cluster.get(at("x")).catch((error) => error);
  await expect(cluster.get(at("x"), { signal: AbortSignal.timeout(100) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
  clusters.close();
  expect(await inFlight).toMatchObject(withCode("cluster-closed"));
});

test("a refused connection fails a whole queue, naming the context and the server", async () => {
  const server = `https://127.0.0.1:${(await freePorts(1))[0]}`;
  const cluster = connectWith(kubeconfigOf({ server }, {}), { concurrency: 2 });
  const errors = await times(500, () => cluster.get(at("x")).catch((error) => error.message));
  expect(new Set(errors)).toEqual(new Set([expect.stringContaining(`Context "test" (${server}) cannot be reached`)]));
});

test("reads a gzipped answer", async () => {
  const proxy = await testProxy();
  const data = { k: "x".repeat(300_000) };
  await connectTo(rig).apply(at("big"), configMap("big", data));
  proxy.inject(() => ({ requestHeaders: { "accept-encoding": "gzip" } }));
  expect((await connectTo(proxy).get(at("big")))?.data).toEqual(data);
});

test("asks for gzip when the server is far", async () => {
  const proxy = await testProxy();
  const port = Number(new URL(proxy.server).port);
  const slowLink = createServer((client) => setTimeout(() => relay(client, port), 30));
  const cluster = { server: `https://${await serve(slowLink)}`, "certificate-authority-data": btoa(rig.ca) };
  await connectWith(kubeconfigOf(cluster, { token: rig.token })).get(at("x"));
  expect(proxy.requests[0]?.headers["accept-encoding"]).toBe("gzip");
});
