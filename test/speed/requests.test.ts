import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { projectFiles, services } from "../bench/inputs.ts";
import { actions, project, sharedCluster, uniqueName } from "../rig/index.ts";
import { configMap } from "../rig/manifests.ts";
import { startProxy } from "../rig/proxy.ts";

const wait = false;

async function proxied(onTestFinished) {
  const proxy = await startProxy(sharedCluster());
  onTestFinished(() => proxy.stop());
  /** The requests that `work` causes. */
  const during = async (work) => {
    proxy.requests.length = 0;
    await work();
    return [...proxy.requests];
  };
  return { proxy, during };
}

const maps = (count, version = "0") =>
  Array.from({ length: count }, (_, n) => ({ ...configMap(`map-${n}`), data: { version: n < 2 ? version : "0" } }));
const names = (requests) => requests.map(({ path }) => path.split("/").at(-1)).sort();

describe.concurrent("requests", () => {
  test("follow the size of the change, not of the spec", async ({ expect, onTestFinished }) => {
    const { proxy, during } = await proxied(onTestFinished);
    const counts = [];
    for (const size of [10, 200]) {
      const app = project(maps(size), { kubeconfig: proxy.kubeconfig });
      await app.apply({ wait });
      const idle = await during(() => app.apply({ wait }));
      expect(idle.filter(({ method }) => method !== "GET")).toEqual([]);

      app.set(...maps(size, "1"));
      const planned = await during(() => app.plan());
      expect(names(planned.filter(({ dryRun }) => dryRun))).toEqual(["map-0", "map-1"]);
      const applied = await during(() => app.apply({ wait }));
      expect(names(applied.filter(({ write, path }) => write && path.includes("/configmaps")))).toEqual([
        "map-0",
        "map-1",
      ]);
      const full = await during(() => app.plan({ full: true }));
      expect(full.filter(({ dryRun }) => dryRun)).toHaveLength(size);
      counts.push([idle.length, planned.length, applied.length, full.length - size]);
    }
    expect(counts[1]).toEqual(counts[0]);
    expect(counts[0][1]).toBeLessThanOrEqual(10);
  });

  test("are one for each collection whose health is read, and one for each deletion", async ({
    expect,
    onTestFinished,
  }) => {
    const { proxy, during } = await proxied(onTestFinished);
    const app = project(maps(30), { kubeconfig: proxy.kubeconfig });
    await app.apply({ wait });
    const methodsOf = async (command) =>
      (await during(() => app.must(command, { wait })))
        .filter(({ path }) => path.includes("/configmaps"))
        .map(({ method }) => method);
    expect(await methodsOf("validate")).toEqual(["GET"]);
    expect(await methodsOf("destroy")).toEqual(["GET", ...Array(30).fill("DELETE")]);
  });

  test("are one list of labelled metadata for each collection, whatever controllers did", async ({
    expect,
    onTestFinished,
  }) => {
    const { proxy, during } = await proxied(onTestFinished);
    const name = uniqueName();
    const app = project([], { name, kubeconfig: proxy.kubeconfig, files: { "k8s/all.yaml": null } });
    app.write(projectFiles(services(5, 0, name), 0, "manifests", name));
    await app.apply();

    const requests = await during(async () => expect(actions(await app.plan())).toEqual([]));
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
    const inNamespace = requests.filter(({ path }) => path.includes(`/namespaces/${name}-0/`));
    expect(names(inNamespace)).toEqual([
      "configmaps",
      "deployments",
      "poddisruptionbudgets",
      "serviceaccounts",
      "services",
    ]);
    for (const { query, headers } of inNamespace) {
      expect(query.get("labelSelector")).toBe(`fairlead.dev/owner=${name}.main`);
      expect(Number(query.get("limit"))).toBeGreaterThan(0);
      expect(headers.accept).toContain("PartialObjectMetadataList");
    }
  });

  test("of many targets share discovery, a limit and identical renders", async ({ expect, onTestFinished }) => {
    const { proxy, during } = await proxied(onTestFinished);
    const name = uniqueName();
    const targets = Object.fromEntries(
      [1, 2, 3, 4].map((n) => [`t${n}`, { context: "local", namespace: `${name}-${n}` }]),
    );
    const app = project(maps(20), { name, kubeconfig: proxy.kubeconfig });
    const steps = [{ name: "all", command: ["sh", "-c", "echo run >> runs; cat k8s/all.yaml"] }];
    app.write({ "fairlead.yaml": { name, targets, steps, client: { concurrency: 2 } } });
    proxy.inject(({ dryRun }) => (dryRun ? { delayMs: 5 } : undefined));

    const requests = await during(async () => expect((await app.cli(["plan"])).code).toBe(0));
    expect(requests.filter(({ path }) => path === "/apis")).toHaveLength(1);
    expect(proxy.counts.connections).toBeLessThanOrEqual(2);
    // Discovery's two requests do not queue.
    expect(proxy.counts.peakInFlight).toBeLessThanOrEqual(4);
    expect(readFileSync(join(app.directory, "runs"), "utf8")).toBe("run\n");
  });
});
