import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import { gitEnv, lessCollecting, root, scratchProject, sharedCluster, start, tool, uniqueName } from "../rig/index.ts";
import { snapshot } from "./snapshot.ts";

const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const withVersion = (version) => ({ "package.json": JSON.stringify({ ...manifest, version }) });

test("a release tags a bundle that runs with no node_modules, and moves the major tag", async () => {
  const { directory, git, commit, write } = snapshot();
  const origin = scratchProject().directory;
  git("init", "--bare", origin);
  git("remote", "add", "origin", origin);
  const env = { ...gitEnv, ...lessCollecting };
  const release = () => start(tool("npm"), ["run", "release", "--", "--push"], { cwd: directory, env }).done;
  const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
  git("tag", "v7");
  git("push", "origin", "v7");

  write(withVersion("7.1.0"));
  expect(await release()).toMatchObject(refusal("uncommitted changes"));
  commit();
  expect(await release()).toMatchObject(refusal('no section "## 7.1.0"'));
  const main = commit({ "CHANGELOG.md": "## 7.1.0\n" });
  expect(await release()).toMatchObject({ code: 0 });
  expect(await release()).toMatchObject(refusal("already released"));

  expect(git("rev-parse", "HEAD")).toBe(main);
  expect(git("status", "--porcelain")).toBe("");
  expect(git("-C", origin, "rev-parse", "v7.1.0^")).toBe(main);
  expect(git("-C", origin, "rev-parse", "v7")).toBe(git("rev-parse", "v7.1.0^{commit}"));

  const actionRoot = scratchProject().directory;
  git("clone", "--branch", "v7", origin, actionRoot);
  expect(existsSync(join(actionRoot, "node_modules"))).toBe(false);

  const cluster = sharedCluster();
  const name = uniqueName("release");
  await using github = await startGitHub();
  const pull = github.openPullRequest({
    "fairlead.yaml": { name, targets: { main: { namespace: name } }, steps: [{ name: "all", manifests: "k8s" }] },
    "k8s/settings.yaml": { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "b" } },
  });
  const options = { actionRoot, kubeconfig: cluster.kubeconfig };
  expect(await runAction(github, pull.event(), options)).toMatchObject({ code: 0 });
  expect(pull.comments()[0]).toContain("settings");
  expect(await runAction(github, pull.merge(), options)).toMatchObject({ code: 0 });
  expect(await cluster.get(`/api/v1/namespaces/${name}/configmaps/settings`)).toMatchObject({ data: { a: "b" } });
});
