import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { configMap, deployment, images, listen, secret, sharedCluster, uniqueName } from "../rig/index.ts";
import { launchBrowser } from "./browser.ts";
import { startGitHubForApp } from "./github-app.ts";
import { API_TOKEN, SHOP, signed, startWorker } from "./running-worker.ts";

const MARKUP = '<img src=x onerror="document.title=1"></pre><script>document.title=1</script>';
const cluster = sharedCluster();
const name = uniqueName();
const settings = (value) => ({
  "k8s/a.yaml": [configMap("a", { value }), secret("a", { key: `hidden-${value.length}-value` })],
});
const valueIn = async (target) => (await cluster.get(`/api/v1/namespaces/${name}-${target}/configmaps/a`))?.data.value;

let github;
let worker;
let browser;
let page;
const complaints = [];
const text = () => page.locator("main").innerText();
const tile = (target) => page.getByRole("link", { name: `${name}/${target}`, exact: true });
const press = (label) => page.getByRole("button", { name: label, exact: true }).click();

beforeAll(async () => {
  const staging = { context: "local", namespace: `${name}-staging` };
  const prod = { context: "local", namespace: `${name}-prod`, environment: "production", dependsOn: ["staging"] };
  const steps = [{ name: "all", manifests: "k8s" }];
  github = await startGitHubForApp({
    "fairlead.yaml": { name, targets: { staging, prod }, steps },
    ...settings("first"),
  });
  const deployments = [{ name: "shop", sourceRef: SHOP, targetPattern: ".*" }];
  worker = await startWorker({ github, kubeconfig: cluster.kubeconfig, config: { deployments } });
  browser = await launchBrowser();
  page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  page.on("dialog", (dialog) => dialog.accept()).on("pageerror", (error) => complaints.push(error.message));
  page.on(
    "console",
    (message) => message.text().includes("Content Security Policy") && complaints.push(message.text()),
  );
});
afterAll(async () => {
  await browser?.close();
  await worker[Symbol.asyncDispose]();
  await github.stop();
});

test("admits nobody without the token, and no delivery without the signature", async () => {
  const statusOf = async (path, init) => (await fetch(worker.url + path, init)).status;
  const cookie = `fairlead=${Date.now() + 1e6}.00`;
  for (const path of ["/", `/targets/shop/${name}/prod`, "/api/deployments"]) {
    expect(await statusOf(path, { headers: { cookie, authorization: "Bearer wrong" } })).toBe(401);
  }
  const post = (body, signature = signed(body)) =>
    fetch(`${worker.url}/webhook`, {
      method: "POST",
      body,
      headers: { "x-github-event": "push", "x-hub-signature-256": signature },
    });
  expect((await post("{}", signed("other"))).status).toBe(401);
  expect((await post("{")).status).toBe(400);
  expect((await post("x".repeat(26 * 2 ** 20))).status).toBe(413);
  const unlisted = { ref: "refs/heads/main", repository: { full_name: "other/shop" } };
  expect(await (await post(JSON.stringify(unlisted))).json()).toEqual({ queued: 0 });
  expect(await statusOf("/healthz")).toBe(200);
});

test("signs in, shows the plan that waits, and approves it", async () => {
  await page.goto(worker.url);
  await page.getByLabel("API token").fill("wrong");
  await press("Sign in");
  await expect.poll(text).toContain("That is not the token");
  await page.getByLabel("API token").fill(API_TOKEN);
  await press("Sign in");
  await expect.poll(() => tile("staging").innerText()).toMatch(/Healthy[\s\S]*revision 1/);
  await tile("prod").getByText("Needs approval").click();
  await expect.poll(text).toContain("value: first");
  expect(
    (await worker.api("/deployments/shop/approve", { project: name, target: "prod", key: "of another plan" })).status,
  ).toBe(409);
  await press("Approve");
  await expect.poll(() => valueIn("prod")).toBe("first");
  await expect.poll(text).toContain("Healthy");
});

test("suspends and resumes, and shows progress as it happens", async () => {
  await page.goto(worker.url);
  await press("Suspend");
  await expect.poll(text).toContain("Suspended");
  await worker.deliver(github.push({ ...settings(MARKUP), "k8s/web.yaml": deployment("web", images.heldPending) }));
  await press("Resume");
  await tile("staging").getByText("Deploying").click();
  await expect.poll(text).toMatch(/Progress[\s\S]*created apps\/v1:Deployment/);
  await cluster.release(`${name}-staging`, images.heldPending);
  await page.getByRole("link", { name: "Revision 2" }).click();
  await expect.poll(text).toMatch(/Changes[\s\S]*Log[\s\S]*applying revision 2/);
  expect(await text()).toContain(MARKUP);
  expect(await page.content()).not.toMatch(/hidden-\d+-value|<img/);
  expect(await worker.reasons("shop")).toMatchObject({ prod: "AwaitingApproval" });
});

test("rolls back to a release, holds it, and resumes", async () => {
  await page.goto(`${worker.url}/targets/shop/${name}/staging`);
  await page.getByRole("link", { name: "Revision 1" }).click();
  await press("Roll back to this release");
  await expect.poll(text).toContain("On hold");
  expect(await valueIn("staging")).toBe("first");
  await press("Resume");
  await expect.poll(() => valueIn("staging")).toBe(MARKUP);
});

test("re-runs", async () => {
  await page.goto(worker.url);
  await expect.poll(() => tile("staging").innerText()).toMatch(/Healthy[\s\S]*revision 4/);
  await cluster.api("PATCH", `/api/v1/namespaces/${name}-staging/configmaps/a?fieldManager=kubectl-edit`, {
    data: { value: "by hand" },
  });
  await press("Re-run");
  await expect.poll(() => valueIn("staging")).toBe(MARKUP);
});

test("refuses a form that another site sends, though the browser adds the cookie", async () => {
  const form = `<form method="post" action="${worker.url}/actions/shop/suspend"><button>Go</button></form>`;
  const other = createServer((_, response) => response.writeHead(200, { "content-type": "text/html" }).end(form));
  await page.goto(`http://127.0.0.1:${await listen(other)}`);
  await press("Go");
  await expect.poll(text).toContain("refused");
  other.close();
  expect(await (await worker.api("/deployments")).json()).toMatchObject([{ name: "shop", suspend: false }]);
  expect(complaints).toEqual([]);
});
