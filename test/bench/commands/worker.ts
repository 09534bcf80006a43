import { deepStrictEqual, ok } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { startGitHubForApp } from "../../worker/github-app.ts";
import { API_TOKEN, SHOP, startWorker } from "../../worker/running-worker.ts";
import { changesAmong, OBJECTS_A_TENANT, tenants } from "./tenants.ts";
import type { Times, Tour } from "./tour.ts";

const TARGET = { project: "tenants", target: "main" };

/** Each time runs from the delivery or the click until the job is done, which for a deploy includes its checks. */
export const workerTour: Tour = async ({ kubeconfig }, count) => {
  await using github = await startGitHubForApp({ NOTES: "Nothing is deployed yet" });
  const deployments = [{ name: "tenants", sourceRef: SHOP, targetPattern: ".*", interval: "1h" }];
  await using worker = await startWorker({ github, kubeconfig, env: { LOG_LEVEL: "debug" }, config: { deployments } });
  const times: Times = {};
  const jobsDone = (): number => worker.output.stdout.split('"msg":"job done"').length - 1;
  const time = async (name: string, work: () => Promise<unknown>, jobs = 1): Promise<void> => {
    const [expected, began] = [jobsDone() + jobs, performance.now()];
    await work();
    while (jobsDone() < expected) await sleep(10);
    times[name] = (performance.now() - began) / 1000;
    console.error(`${count * OBJECTS_A_TENANT} objects, ${name}: ${times[name].toFixed(2)} s`);
  };
  const act =
    (action: string, fields: object = TARGET) =>
    async () =>
      ok((await worker.api(`/deployments/tenants/${action}`, fields)).ok, action);
  const page = async (path: string): Promise<string> =>
    (await fetch(worker.url + path, { headers: { authorization: `Bearer ${API_TOKEN}` } })).text();
  const isAt = async (revision: number): Promise<void> =>
    deepStrictEqual((await worker.status("tenants")).targets[0]?.revision, revision);
  while (jobsDone() === 0) await sleep(50);

  const first = github.push(tenants(count, 0));
  await time("apply, all new", () => worker.deliver(first));
  await isAt(1);
  for (const fork of [true, false]) {
    const pullRequest = github.openPullRequest(tenants(count, 1), { fork });
    const opened = pullRequest.event();
    await time(fork ? "plan, offline" : "plan", () => worker.deliver(opened));
    ok(pullRequest.comments()[0]?.includes(`${changesAmong(count)} to update`));
  }
  const second = github.push(tenants(count, 1));
  await time("apply", () => worker.deliver(second));
  await isAt(2);
  await time("apply, no change", act("rerun", {}));
  const [release = ""] =
    /\/runs\/[\w-]+\/tenants\/tenants\/main/.exec(await page("/targets/tenants/tenants/main")) ?? [];
  await time("releases", async () => ok((await page("/targets/tenants/tenants/main")).includes(release)), 0);
  await time("trace", async () => ok((await page(release)).includes("tenant-0")), 0);
  // Each of these asks for a deploy, which is a second job.
  await time("rollback", act("rollback", { ...TARGET, revision: 1 }), 2);
  await isAt(3);
  await time("resume", act("resume"), 2);
  await isAt(4);
  const ended = jobsDone();
  await worker.deliver(github.push({ "fairlead.yaml": null }));
  while (jobsDone() === ended) await sleep(50);
  await time("destroy", act("destroy"));
  return times;
};
