import { expect, test } from "vitest";
import { runAction } from "../rig/action.ts";
import { startGitHub } from "../rig/github/index.ts";
import { sharedCluster, uniqueName } from "../rig/index.ts";

test("the built Action plans a workspace's edit through a user's module, but runs none for a fork", async () => {
  const name = uniqueName();
  const workspace = (colour) => ({
    "workspaces/dev.yaml": { modules: { paint: { path: "../paint.ts", configs: { default: { colour } } } } },
  });
  await using github = await startGitHub({
    ...workspace("red"),
    "shop/fairlead.yaml": {
      name,
      targets: { main: { namespace: name, workspace: "dev" } },
      steps: [{ name: "paint", module: { name: "paint" } }],
    },
    "paint.ts": `export default {
      config: { properties: { colour: { type: "string" } } },
      generate({ name, config }: { name: string; config: object }) {
        console.log("module", "ran");
        return { resources: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: config }] };
      },
    };`,
  });
  const own = github.openPullRequest(workspace("turquoise"));
  const fork = github.openPullRequest(workspace("blue"), { fork: true });
  const { kubeconfig } = sharedCluster();
  const [planned, forked] = await Promise.all(
    [own, fork].map((pull) => runAction(github, pull.event(), { kubeconfig })),
  );
  expect(planned).toMatchObject({ code: 0, log: expect.stringContaining("module ran") });
  expect(own.comments()[0]).toContain("turquoise");
  expect(forked.log).not.toContain("module ran");
  expect(JSON.stringify(forked.result)).toContain("not run for an untrusted checkout");
});
