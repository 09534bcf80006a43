import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import {
  actions,
  builtCli,
  chart,
  configMap,
  deployment,
  readFiles,
  scratchProject,
  scratchRepository,
  startControlPlane,
} from "../rig/index.ts";
import { runOnTerminal } from "../rig/terminal.ts";
import { pages } from "./pages.ts";

test("getting started, word for word, leads from manifests to a merged pull request", async () => {
  // The page changes what the whole cluster sees.
  const cluster = await startControlPlane({ controllers: true });
  onTestFinished(() => cluster.stop());
  const repository = scratchRepository({
    "k8s/settings.yaml": configMap("settings"),
    "web/kustomization.yaml": { resources: ["web.yaml"] },
    "web/web.yaml": deployment("web"),
    ...chart("charts/cache", [configMap("cache")]),
  });
  const { blocks } = pages.find(({ path }) => path === "docs/getting-started.md");
  const script = [`fairlead() { node '${builtCli}' "$@"; }`, ...blocks.map(({ text }) => text)].join("\n");
  const home = scratchProject({ "page.sh": script, ".kube/config": readFileSync(cluster.kubeconfig) }).directory;
  const options = { cwd: repository.directory, env: { HOME: home, KUBECONFIG: undefined } };
  const { code, screen } = await runOnTerminal("bash -eo pipefail ~/page.sh", options, () => "y");
  expect(code, screen).toBe(0);
  expect((await cluster.get("/apis/apps/v1/namespaces/default/deployments/web")).status.readyReplicas).toBe(1);
  // Nothing that the page writes beside these, such as a credential, may end up in the commit.
  expect(repository.git("status", "--porcelain")).toBe("?? .github/\n?? fairlead.yaml");

  await using github = await startGitHub();
  const pull = github.openPullRequest({
    ...readFiles(repository.directory),
    "k8s/settings.yaml": configMap("settings", { key: "new" }),
  });
  const as = (role) => ({ kubeconfig: join(home, `fairlead-${role}.kubeconfig`) });
  for (const role of ["plan", "deploy"])
    expect(readFileSync(as(role).kubeconfig, "utf8").match(/token:|client-key/g)).toEqual(["token:"]);
  const planned = await runAction(github, pull.event(), as("plan"));
  expect([planned.errors, actions(planned.result.targets[0])]).toEqual([[], ["update ConfigMap/settings"]]);
  expect(pull.comments()).toEqual([expect.stringContaining("+  key: new")]);
  expect((await runAction(github, pull.merge(), as("deploy"))).errors).toEqual([]);
  expect((await cluster.get("/api/v1/namespaces/default/configmaps/settings")).data.key).toBe("new");
});
