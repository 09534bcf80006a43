import { expect, test } from "vitest";
import { appStep, HTTP } from "../platform/apps.ts";
import { until } from "../promises/until.ts";
import { deployment, images, sharedCluster, uniqueName } from "../rig/index.ts";
import { launchBrowser } from "../worker/browser.ts";
import { startGitHubForApp } from "../worker/github-app.ts";
import { API_TOKEN, conditionOf, SHOP, startWorker } from "../worker/running-worker.ts";

test("the dashboard steers a ramp that takes the worker's only slot, and shows timelines", {
  timeout: 240_000,
}, async () => {
  const name = uniqueName();
  const cluster = sharedCluster();
  const version = (imageTag, more = {}, ...others) => {
    const app = appStep({ imageTag, ports: HTTP, rollout: { canary: { step: 50, interval: "1h", ...more } } });
    return { "fairlead.yaml": { name, targets: { main: { namespace: name } }, steps: [app, ...others] } };
  };
  await using github = await startGitHubForApp(version("1"));
  const config = { concurrency: 1, deployments: [{ name: "shop", sourceRef: SHOP, target: "main" }] };
  await using worker = await startWorker({ github, kubeconfig: cluster.kubeconfig, config });
  await using browser = await launchBrowser();
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  page.on("dialog", (dialog) => dialog.accept());
  const button = (label) => page.getByRole("button", { name: label, exact: true });
  const openTarget = () => page.goto(`${worker.url}/targets/shop/${name}/main`);
  const target = async () => (await worker.status("shop")).targets[0];
  const running = async () => {
    const { items } = await cluster.get(`/apis/apps/v1/namespaces/${name}/deployments`);
    return items.map(({ spec }) => spec.template.spec.containers[0].image);
  };
  const timelineOf = async (revision) => {
    await page.getByRole("link", { name: `Revision ${revision}` }).click();
    return page.locator("section", { has: page.getByRole("heading", { name: "Timeline" }) });
  };
  await page.goto(worker.url);
  await page.getByLabel("API token").fill(API_TOKEN);
  await button("Sign in").click();
  await until(async () => (await target())?.revision === 1);

  await openTarget();
  await worker.deliver(github.push(version("2")));
  await button("Pause").click();
  await button("Resume").waitFor();
  expect((await target()).canary).toBe("paused");
  await button("Promote").click();
  const rollout = await timelineOf(2);
  await rollout
    .locator("summary", { hasText: `Deployment:${name}:api` })
    .first()
    .click();
  expect(await rollout.innerText()).toMatch(/ReplicaSet\/api-\w+\s+Created.*Pod\/api-\S+\s+Ready/s);
  expect([await running(), (await target()).canary]).toEqual([["acme/api:2"], undefined]);

  await openTarget();
  await worker.deliver(github.push(version("3")));
  await button("Abort").click();
  await page.getByText("is marked bad").first().waitFor();
  expect(await running()).toEqual(["acme/api:2"]);

  const broken = { "k8s/web.yaml": deployment("web", images.badImage) };
  await worker.deliver(github.push({ ...version("2", {}, { name: "web", manifests: "k8s" }), ...broken }));
  const failure = await (await timelineOf(4)).innerText();
  expect(failure).toMatch(/^Timeline\s+First failure: Pod\/web-.*ImagePullBackOff.*ReplicaSet\/web-/s);

  const prometheus = { url: worker.url, queries: [{ name: "up", query: "up", min: 1 }] };
  await worker.deliver(github.push(version("4", { prometheus })));
  await until(async () => conditionOf(await target()).message.includes("allow.prometheus"));
});
