import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configMap, scratchProject, sharedCluster, uniqueName } from "../rig/index.ts";
import { startGitHubForApp } from "./github-app.ts";
import { conditionOf, SHOP, spawnWorker, startWorker } from "./running-worker.ts";

const cluster = sharedCluster();
const sharing = (file: string) => ({
  deployments: [
    { name: "shop", sourceRef: SHOP, target: "main", kubeConfig: { file } },
    {
      name: "bank",
      sourceRef: { ...SHOP, name: "acme/bank" },
      target: "main",
      kubeConfig: { file },
      contexts: ["bank"],
      suspend: true,
    },
  ],
});

test.concurrent("does not start if two sources share a kubeconfig file, and one may use all of it", async () => {
  await using github = await startGitHubForApp({ "a.txt": "" });
  const config = sharing(cluster.kubeconfigWith("shop", "bank"));
  const running = spawnWorker({ github, config });
  running.child.stdout?.on("data", () => running.child.kill("SIGKILL"));
  expect(await running.done).toMatchObject({ code: 1, stderr: expect.stringContaining("the clusters of bank") });
});

test.concurrent("a context that is added later is not handed out, and a short token cannot be guessed at speed", async ({
  expect,
}) => {
  const name = uniqueName();
  await using github = await startGitHubForApp({
    "fairlead.yaml": {
      name,
      targets: { main: { context: "bank", namespace: name } },
      steps: [{ name: "a", manifests: "a.yaml" }],
    },
    "a.yaml": configMap("a"),
  });
  const file = join(scratchProject().directory, "config");
  copyFileSync(cluster.kubeconfigWith("shop"), file);
  await using worker = await startWorker({ github, config: sharing(file), env: { FAIRLEAD_API_TOKEN: "short" } });
  const get = (token: string) =>
    fetch(`${worker.url}/api/deployments/shop`, { headers: { authorization: `Bearer ${token}` } });
  const ready = async () => conditionOf((await (await get("short")).json()).status)?.message;
  await expect.poll(ready).toContain('no context "bank"');

  copyFileSync(cluster.kubeconfigWith("shop", "bank"), file);
  await worker.deliver(github.push({ "b.txt": "" }));
  await expect.poll(ready).toContain("the clusters of bank");
  expect(await cluster.get(`/api/v1/namespaces/${name}`)).toBeUndefined();

  for (let guess = 0; guess < 30; guess++) expect((await get(`guess-${guess}`)).status).toBe(401);
  expect([(await get("another")).status, (await get("short")).status]).toEqual([429, 429]);
});
