import { expect, test } from "vitest";
import { appStep, HTTP } from "../platform/apps.ts";
import { until } from "../promises/until.ts";
import { sharedCluster, uniqueName } from "../rig/index.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { API_TOKEN, conditionOf, SHOP, startWorker } from "../worker/running-worker.ts";

test("the dashboard steers a ramp that takes the worker's only slot", { timeout: 240_000 }, async () => {
  const name = uniqueName();
  const version = (imageTag, more = {}) => {
    const steps = [appStep({ imageTag, ports: HTTP, rollout: { canary: { step: 50, interval: "1h", ...more } } })];
    return { "fairlead.yaml": { name, targets: { main: { namespace: name } }, steps } };
  };
  await using github = await startGitHubForApp(version("1"));
  const config = { concurrency: 1, deployments: [{ name: "shop", sourceRef: SHOP, target: "main" }] };
  await using worker = await startWorker({ github, kubeconfig: sharedCluster().kubeconfig, config });
  const target = async () => (await worker.status("shop")).targets[0];
  const press = async (action) =>
    (await worker.api(`/deployments/shop/${action}`, { project: name, target: "main" })).status;
  await until(async () => (await target())?.revision === 1);

  await worker.deliver(github.push(version("2")));
  await until(async () => (await target()).canary === "ramping");
  expect(await press("pause")).toBe(202);
  await until(async () => (await target()).canary === "paused");
  const page = await fetch(`${worker.url}/targets/shop/${name}/main`, {
    headers: { authorization: `Bearer ${API_TOKEN}` },
  });
  expect(await page.text()).toMatch(/Resume.*Promote.*Abort/s);
  expect(await press("promote")).toBe(202);
  await until(async () => (await target()).lastDeployResult.result.changedObjects.length === 1);
  expect((await target()).canary).toBeUndefined();

  const prometheus = { url: worker.url, queries: [{ name: "up", query: "up", min: 1 }] };
  await worker.deliver(github.push(version("3", { prometheus })));
  await until(async () => conditionOf(await target()).message.includes("allow.prometheus"));
});
