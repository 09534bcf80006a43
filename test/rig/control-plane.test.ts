import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { call } from "./api.ts";
import { daemonSet, sharedCluster, start, tool } from "./index.ts";

test("a limited user may do only what its rules allow", async () => {
  const cluster = sharedCluster();
  const namespace = await cluster.namespace();
  const user = await cluster.limitedUser([{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }], namespace);
  expect((await call(user, "GET", `/api/v1/namespaces/${namespace}/configmaps`)).status).toBe(200);
  expect((await call(user, "GET", `/api/v1/namespaces/${namespace}/secrets`)).status).toBe(403);
  expect((await call(user, "GET", "/api/v1/configmaps")).status).toBe(403);
});

test("a privileged container is admitted, as on real clusters", async () => {
  const driver = daemonSet("driver", { securityContext: { privileged: true } });
  const path = "/apis/apps/v1/namespaces/default/daemonsets?dryRun=All";
  expect((await sharedCluster().api("POST", path, driver)).status).toBe(201);
});

test("a control plane goes when the process that started it is killed", async () => {
  const script = `const { startControlPlane } = await import("./control-plane.ts");
    console.log(JSON.stringify(await startControlPlane()));`;
  const { child, output } = start(tool("node"), ["--input-type=module", "-e", script], { cwd: import.meta.dirname });
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const cluster = JSON.parse(output.stdout);
  expect((await call(cluster, "GET", "/readyz")).status).toBe(200);

  child.kill("SIGKILL");
  await expect.poll(() => existsSync(cluster.directory)).toBe(false);
  await expect(call(cluster, "GET", "/readyz")).rejects.toThrow();
});
