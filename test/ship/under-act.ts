// Runs examples/workflows/deploy.yml under act, for a pull request and its merge, and prints what came of it as JSON.
// act opens a socket towards the internet as it starts, so this runs only in a network namespace of its own.
import { cpSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { startGitHub, type WorkflowEvent } from "../rig/github/index.ts";
import { exec, readFiles, root, scratchProject, startControlPlane, tool, toolEnv } from "../rig/index.ts";

if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("run this inside `unshare --net`");

// act copies an action's whole folder, so it gets what a release tag would give it and no more.
const action = scratchProject().directory;
for (const name of ["action.yml", "actions/fairlead/dist"]) {
  cpSync(join(root, name), join(action, name), { recursive: true });
}

const cluster = await startControlPlane({ controllers: true });
const github = await startGitHub({
  ".github/workflows/deploy.yml": readFileSync(join(root, "examples/workflows/deploy.yml")),
});

async function act({ name, payload, sha, ref }: WorkflowEvent): Promise<void> {
  const home = scratchProject({ "event.json": JSON.stringify(payload) }).directory;
  const variables = {
    GITHUB_REPOSITORY: github.repository,
    GITHUB_API_URL: github.url,
    GITHUB_SERVER_URL: github.url,
    GITHUB_GRAPHQL_URL: `${github.url}/graphql`,
    GITHUB_REF: ref,
    SHA_REF: sha,
  };
  const args = [
    name,
    `--eventpath=${join(home, "event.json")}`,
    "--platform=ubuntu-latest=-self-hosted",
    "--action-offline-mode",
    "--pull=false",
    "--no-cache-server",
    "--container-daemon-socket=-",
    "--artifact-server-addr=127.0.0.1",
    "--cache-server-addr=127.0.0.1",
    `--local-repository=your-org/fairlead@v0=${action}`,
    `--secret=GITHUB_TOKEN=${github.token()}`,
    `--secret=KUBECONFIG=${readFileSync(cluster.kubeconfigWith("staging", "prod"), "utf8")}`,
    ...Object.entries(variables).map(([variable, value]) => `--env=${variable}=${value}`),
  ];
  const env = [`PATH=${toolEnv().PATH}`, `HOME=${home}`, "ACT_DISABLE_VERSION_CHECK=1"];
  await exec("env", ["-i", ...env, tool("act"), ...args], { cwd: github.checkout(sha) });
}

try {
  const pull = github.openPullRequest(readFiles(join(root, "examples/shop")));
  await act(pull.event());
  const comments = pull.comments();
  await act(pull.merge());
  const web = await cluster.get("/apis/apps/v1/namespaces/shop/deployments/web");
  console.log(JSON.stringify({ comments, web, deployments: github.deployments }));
} finally {
  await Promise.all([github.stop(), cluster.stop()]);
}
