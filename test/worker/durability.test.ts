import { test } from "vitest";
import { configMap, deployment, images, scratchProject, sharedCluster, uniqueName } from "../rig/index.ts";
import { startGitHubForApp } from "./github-app.ts";
import { startPostgres } from "./postgres.ts";
import { click, conditionOf, SHOP, startWorker } from "./running-worker.ts";

const cluster = sharedCluster();

/** A deploy that stays under way until `finish`. */
async function heldDeploy(more = {}, environment = undefined) {
  const name = uniqueName();
  const github = await startGitHubForApp({
    "fairlead.yaml": {
      name,
      targets: { main: { namespace: name, environment } },
      steps: [{ name: "all", manifests: "k8s" }],
    },
    "k8s/web.yaml": deployment("web", images.heldPending),
  });
  const config = { ...more, deployments: [{ name: "shop", sourceRef: SHOP, target: "main", interval: "1h" }] };
  return {
    name,
    github,
    start: (env) => startWorker({ github, config, env, kubeconfig: cluster.kubeconfig }),
    isUnderWay: async () => Boolean(await cluster.get(`/apis/apps/v1/namespaces/${name}/deployments/web`)),
    finish: () => cluster.release(name, images.heldPending),
    [Symbol.asyncDispose]: github.stop,
  };
}

const reasonOf = async (worker) => conditionOf(await worker.status("shop"))?.reason;

test.concurrent("another worker on PostgreSQL finishes the approved deploy of one that was killed", async ({
  expect,
}) => {
  await using postgres = await startPostgres();
  await using held = await heldDeploy({}, "production");
  await using first = await held.start({ DATABASE_URL: postgres.url });
  await expect.poll(() => held.github.checkRuns).toHaveLength(1);
  await first.deliver(click(held.github.checkRuns[0], "approve"));
  await expect.poll(held.isUnderWay).toBe(true);
  await using second = await held.start({ DATABASE_URL: postgres.url });
  first.child.kill("SIGKILL");
  await held.finish();
  await expect.poll(() => reasonOf(second), { timeout: 90_000, interval: 500 }).toBe("ReconciliationSucceeded");
});

test.concurrent("SIGTERM hands back what cannot finish, and a burst of stored deliveries makes one release", async ({
  expect,
}) => {
  await using held = await heldDeploy({ drainTimeout: "3s" });
  const env = { FAIRLEAD_DATA_DIR: scratchProject().directory };
  await using first = await held.start(env);
  await expect.poll(held.isUnderWay).toBe(true);
  await expect(held.start(env)).rejects.toThrow("uses this database");
  const pushes = ["1", "2", "3"].map((value) => held.github.push({ "k8s/a.yaml": configMap("a", { value }) }));
  for (const push of pushes.toReversed()) await first.deliver(push);
  const pull = held.github.openPullRequest({ "k8s/b.yaml": configMap("b") });
  const opened = pull.event();
  first.child.kill("SIGTERM");
  await expect.poll(async () => (await fetch(`${first.url}/healthz`)).status).toBe(503);
  expect(await first.deliver(opened)).toBe(202);
  expect((await first.done).code).toBe(0);
  expect(pull.comments()).toEqual([]);

  await held.finish();
  await using second = await held.start(env);
  await expect.poll(() => reasonOf(second)).toBe("ReconciliationSucceeded");
  expect((await second.status("shop")).targets).toMatchObject([{ commit: pushes[2].sha, revision: 2 }]);
  await expect.poll(pull.comments).toHaveLength(1);
});
