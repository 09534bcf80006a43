import { join } from "node:path";
import { afterAll, beforeAll, test } from "vitest";
import {
  configMap,
  scratchProject,
  sharedCluster,
  startControlPlane,
  tool,
  uniqueName,
  writeKubeconfig,
} from "../rig/index.ts";
import { startGitHubForApp } from "./github-app.ts";
import { builtWorker, click, conditionOf, SHOP, startWorker } from "./running-worker.ts";

const READY = "ReconciliationSucceeded";
const RUNTIMES = { node: [], bun: [], deno: ["run", "--allow-all"] };

const eu = sharedCluster();
let us;
beforeAll(async () => {
  us = await startControlPlane();
});
afterAll(() => us.stop());

test.concurrent.for(Object.keys(RUNTIMES))(
  "takes a pull request to two clusters under %s",
  { timeout: 300_000 },
  async (runtime, { expect, onTestFailed }) => {
    const name = uniqueName();
    const project = (targets) => ({
      "deploy/fairlead.yaml": { name, targets, steps: [{ name: "all", manifests: "k8s" }] },
    });
    const settings = (colour) => ({ "deploy/k8s/settings.yaml": configMap("settings", { colour }) });
    const first = {
      "prod-eu": { context: "eu", namespace: name },
      "pre-prod-eu": { context: "eu", namespace: `${name}-pre` },
    };
    const second = { context: "us", namespace: name, environment: "production", dependsOn: ["prod-eu"] };
    const colourIn = async (cluster) =>
      (await cluster.get(`/api/v1/namespaces/${name}/configmaps/settings`))?.data.colour;

    await using github = await startGitHubForApp({ ...project(first), ...settings("red") });
    await using worker = await startWorker({
      github,
      command: [tool(runtime), ...RUNTIMES[runtime], builtWorker],
      kubeconfig: writeKubeconfig(join(scratchProject().directory, "config"), { eu, us }),
      config: {
        deployments: [{ name: "shop", sourceRef: SHOP, path: "deploy", targetPattern: "prod-.*", interval: "1h" }],
      },
    });
    onTestFailed(() => console.log(worker.output));
    await expect.poll(() => worker.reasons("shop")).toEqual({ "prod-eu": READY });
    expect(await colourIn(eu)).toBe("red");

    const pull = github.openPullRequest({ ...project({ ...first, "prod-us": second }), ...settings("green") });
    const late = pull.event();
    pull.push(settings("blue"));
    for (const event of [pull.event(), late, late]) expect(await worker.deliver(event)).toBe(202);
    await expect
      .poll(() => github.checkRuns)
      .toMatchObject([{ head_sha: pull.head, status: "completed", conclusion: "success" }]);
    expect(github.checkRuns[0].output.title).toBe("Changes to 2 of 2 targets");
    expect(pull.comments()).toEqual([expect.stringMatching(/prod-eu[\s\S]*prod-us/)]);
    expect(pull.comments()[0]).toContain("blue");
    expect(await colourIn(eu)).toBe("red");

    const firstRun = github.checkRuns[0].details_url;
    await worker.deliver(click(github.checkRuns[0], "rerun"));
    await expect
      .poll(() => github.checkRuns[1])
      .toMatchObject({ head_sha: pull.head, status: "completed", details_url: expect.not.stringContaining(firstRun) });
    expect(pull.comments()).toHaveLength(1);

    const merge = pull.merge();
    await worker.deliver(merge);
    await expect.poll(() => github.checkRuns[2]).toMatchObject({ head_sha: merge.sha, conclusion: "action_required" });
    expect(await worker.reasons("shop")).toEqual({ "prod-eu": READY, "prod-us": "AwaitingApproval" });
    expect([await colourIn(eu), await colourIn(us)]).toEqual(["blue", undefined]);

    await worker.deliver(click(github.checkRuns[2], "approve", "visitor"));
    await expect.poll(() => worker.output.stdout).toContain("no write permission");
    expect(await colourIn(us)).toBeUndefined();
    await worker.deliver(click(github.checkRuns[2], "approve"));
    await expect.poll(() => github.checkRuns[2].conclusion).toBe("success");
    expect(await colourIn(us)).toBe("blue");
    await expect.poll(async () => (await worker.status("shop")).targets[1].lastValidateResult?.result.ready).toBe(true);
    const status = await worker.status("shop");
    expect(status).toMatchObject({ lastAttemptedRevision: merge.sha, targetCount: 2, observedGeneration: 1 });
    expect(conditionOf(status)).toMatchObject({ status: "True", reason: READY });
    expect(status.targets[1].lastDeployResult).toMatchObject({
      revision: merge.sha,
      targetName: "prod-us",
      objectsHash: expect.stringMatching(/^\w{24}$/),
      result: {
        newObjects: expect.arrayContaining([
          { group: "", version: "v1", kind: "ConfigMap", namespace: name, name: "settings" },
        ]),
      },
    });

    await worker.deliver(github.push(project(first)));
    await expect.poll(() => worker.reasons("shop")).toEqual({ "prod-eu": READY, "prod-us": "vanished" });
    expect(await colourIn(us)).toBe("blue");
    expect((await worker.api("/deployments/shop/destroy", { project: name, target: "prod-eu" })).status).toBe(409);
    expect((await worker.api("/deployments/shop/destroy", { project: name, target: "prod-us" })).status).toBe(202);
    await expect.poll(() => colourIn(us)).toBeUndefined();
    expect(await colourIn(eu)).toBe("blue");

    expect(github.tokenRequests).toEqual([{ repositories: ["shop"] }]);
    const metrics = await (await fetch(`${worker.url}/metrics`)).text();
    expect(metrics).toMatch(/^fairlead_delivery_seconds_count\{status="202"\} 8$/m);
    worker.child.kill("SIGTERM");
    const { code, stdout } = await worker.done;
    expect(code).toBe(0);
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).level),
    ).not.toContain(50);
  },
);
