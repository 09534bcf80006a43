// `npm run demo:fleet`: the built worker, a real control plane and a stand-in GitHub, with a fleet to look after.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { configMap, deployment, type Files, images, startControlPlane } from "../rig/index.ts";
import { startGitHubForApp } from "./github-app.ts";
import { API_TOKEN, conditionOf, SHOP, startWorker } from "./running-worker.ts";

const { values: flags } = parseArgs({ options: { screenshot: { type: "string" }, exit: { type: "boolean" } } });

function project(folder: string, name: string): Files {
  const at = (context: string): object => ({ context, namespace: `${name}-${context}` });
  const targets = {
    staging: at("staging"),
    "prod-eu": { ...at("eu"), dependsOn: ["staging"] },
    "prod-us": { ...at("us"), dependsOn: ["prod-eu"], ...(name === "web" && { environment: "production" }) },
  };
  return {
    [`${folder}/${name}/fairlead.yaml`]: { name, targets, steps: [{ name: "all", manifests: "k8s" }] },
    [`${folder}/${name}/k8s/settings.yaml`]: configMap("settings", { logLevel: "info" }),
    ...version(folder, name, `registry.example/${name}:1.0.0`),
  };
}

function version(folder: string, name: string, image: string): Files {
  return { [`${folder}/${name}/k8s/deployment.yaml`]: deployment(name, image) };
}

async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await sleep(300);
}

// Exiting in good order removes the scratch folders.
process.on("SIGINT", () => process.exit(130));

console.log("Starting a real Kubernetes control plane, a stand-in GitHub and the worker");
const cluster = await startControlPlane({ controllers: true });
const github = await startGitHubForApp({
  ...project("shop", "web"),
  ...project("shop", "cart"),
  ...project("platform", "gateway"),
});
const common = { sourceRef: SHOP, targetPattern: ".*", validateInterval: "10s", timeout: "20s" };
const deployments = ["shop", "platform"].map((name) => ({ ...common, name, path: name }));
const worker = await startWorker({
  github,
  kubeconfig: cluster.kubeconfigWith("staging", "eu", "us"),
  config: { deployments },
});
const reasonOf = async (name: string): Promise<string> => conditionOf(await worker.status(name))?.reason;
const has = async (name: string, test: (target: Record<string, unknown[]>) => unknown): Promise<boolean> =>
  (await worker.status(name)).targets.some(test);
console.log(`The dashboard is at ${worker.url}. Sign in with: ${API_TOKEN}`);
await until(async () => (await reasonOf("shop")) === "AwaitingApproval");

console.log("\nA pull request changes two projects, and gets one comment for their six targets:\n");
const pull = github.openPullRequest({
  ...version("shop", "web", "registry.example/web:1.1.0"),
  "shop/cart/k8s/settings.yaml": configMap("settings", { logLevel: "debug" }),
});
await worker.deliver(pull.event());
await until(() => pull.comments().length > 0);
console.log(
  pull
    .comments()[0]
    ?.replace(/^<!--.*\n/, "")
    .replace(/^/gm, "│ "),
);

console.log("\nIt is merged, and rolls out in waves. web/prod-us waits for your approval.");
await worker.deliver(pull.merge());
await until(() => pull.comments().length > 1);

console.log("A bad image is pushed for the gateway, and stops at staging. Roll it back from its first release's page.");
await worker.deliver(github.push(version("platform", "gateway", images.crashLoop)));
await until(async () => conditionOf(await worker.status("platform"), "Healthy")?.status === "False");

console.log("Someone edits cart/prod-eu by hand, which shows as drift. Re-run shop to undo it.");
await cluster.api("PATCH", "/api/v1/namespaces/cart-eu/configmaps/settings?fieldManager=kubectl-edit", {
  data: { logLevel: "trace" },
});
await until(() => has("shop", ({ drift }) => drift?.length));

if (flags.screenshot) {
  const { launchBrowser } = await import("./browser.ts");
  const browser = await launchBrowser();
  const extraHTTPHeaders = { authorization: `Bearer ${API_TOKEN}` };
  const page = await browser.newPage({ viewport: { width: 960, height: 620 }, extraHTTPHeaders });
  await page.goto(worker.url);
  await page.screenshot({ path: flags.screenshot });
  await browser.close();
}
if (flags.exit) process.exit(0);
console.log(`\nLook at ${worker.url}, and press Ctrl-C to end.`);
