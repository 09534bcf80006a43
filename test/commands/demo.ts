// `npm run demo`: takes examples/shop through two pull requests, with the built Action and a real control plane.
import { join } from "node:path";
import { styleText } from "node:util";
import { runAction } from "../rig/action.ts";
import { type PullRequest, startGitHub, type WorkflowEvent } from "../rig/github/index.ts";
import { fairlead, readFiles, root, startControlPlane } from "../rig/index.ts";

const DEPLOYMENT = "web/base/deployment.yaml";
const SETTINGS = "config/settings.yaml";

function heading(text: string): void {
  console.log(`\n${styleText(["bold", "cyan"], `== ${text}`)}\n`);
}

function showComment(pull: PullRequest): void {
  const colours: Record<string, "green" | "red"> = { "+": "green", "-": "red" };
  const visible = (pull.comments().at(-1) ?? "").replace(/^<!--.*-->\n/, "");
  for (const line of visible.split("\n")) {
    const colour = /^[+-]/.test(line) && colours[line.charAt(0)];
    console.log(`${styleText("dim", "│")} ${colour ? styleText(colour, line) : line}`);
  }
}

// Exiting in good order removes the scratch folders.
process.on("SIGINT", () => process.exit(130));

heading("Starting a real Kubernetes control plane, a stand-in kubelet and a stand-in GitHub");
const cluster = await startControlPlane({ controllers: true });
const kubeconfig = cluster.kubeconfigWith("staging", "prod");
const shop = readFiles(join(root, "examples/shop"));
const github = await startGitHub();

async function workflow(event: WorkflowEvent): Promise<string> {
  const { code, log, errors } = await runAction(github, event, { kubeconfig });
  if (code !== 0) throw new Error(`the Action failed\n${log}\n${errors.join("\n")}`);
  return log.trim();
}

try {
  heading("Pull request #1 adds examples/shop, and is merged. The Action deploys staging, then prod");
  const first = github.openPullRequest(shop);
  await workflow(first.event());
  await workflow(first.merge());
  console.log((await cluster.kubectl(["get", "deployments", "--all-namespaces"])).trim());

  heading("Pull request #2 upgrades the web server and lowers the free shipping limit. The Action comments");
  const second = github.openPullRequest({
    [DEPLOYMENT]: String(shop[DEPLOYMENT]).replace("nginx:1.27.4", "nginx:1.28.0"),
    [SETTINGS]: String(shop[SETTINGS]).replace('"50"', '"35"'),
  });
  await workflow(second.event());
  showComment(second);

  heading("It is merged. The Action applies it");
  console.log(await workflow(second.merge()));

  heading("The outcome, on the pull request");
  showComment(second);

  heading("The releases, by `fairlead releases`");
  const { code, stdout, stderr } = await fairlead(["releases"], { cwd: github.origin.directory, kubeconfig });
  if (code !== 0) throw new Error(stderr + stdout);
  console.log(stdout.trim());
} finally {
  await Promise.all([github.stop(), cluster.stop()]);
}
heading("Done. The cluster and the repository are gone");
