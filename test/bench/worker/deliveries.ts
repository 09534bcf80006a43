import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../rig/index.ts";
import { startGitHubForApp } from "../../worker/github-app.ts";
import { SHOP, startWorker } from "../../worker/running-worker.ts";
import { project, until, usageOf } from "./fleet.ts";

const PER_SECOND = 200;
const SECONDS = 10;

/** Sends on a fixed schedule, and times each answer from when its delivery was due, so that a stall counts in full. */
export async function deliveries(cluster: Cluster): Promise<object> {
  await using github = await startGitHubForApp(project("hooks", 1));
  const deployments = [{ name: "hooks", sourceRef: SHOP, path: "hooks", targetPattern: ".*" }];
  await using worker = await startWorker({ github, kubeconfig: cluster.kubeconfig, config: { deployments } });
  await until(async () => (await worker.status("hooks")).lastValidateResult);
  const push = github.push();
  const before = usageOf(worker);
  const start = performance.now();
  const answers: Promise<{ status: number; ms: number }>[] = [];
  for (let index = 0; index < PER_SECOND * SECONDS; index++) {
    const due = start + (index * 1000) / PER_SECOND;
    const early = due - performance.now();
    if (early > 0) await sleep(early);
    answers.push(worker.deliver(push).then((status) => ({ status, ms: performance.now() - due })));
  }
  const all = (await Promise.all(answers)).sort((one, other) => one.ms - other.ms);
  const at = (share: number): number => Math.round(all[Math.ceil(all.length * share) - 1]?.ms ?? Number.NaN);
  const accepted = all.filter(({ status }) => status === 202).length;
  return {
    sent: all.length,
    accepted,
    workerCpuMsEach: Math.round(((usageOf(worker).cpuSeconds - before.cpuSeconds) * 1e5) / all.length) / 100,
    p50Ms: at(0.5),
    p99Ms: at(0.99),
    met: accepted === all.length && at(0.99) < 100,
  };
}
