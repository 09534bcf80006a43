import type { Cluster, Untyped } from "../../rig/index.ts";
import { startGitHubForApp } from "../../worker/github-app.ts";
import { SHOP, startWorker } from "../../worker/running-worker.ts";
import { project, settings, until, usageOf } from "./fleet.ts";

/** Times the first deploy of a fleet, then a push that changes every object of it. */
export async function fanOut(cluster: Cluster, targets: number): Promise<object> {
  await using github = await startGitHubForApp(project("fleet", targets));
  const deployments = [{ name: "fleet", sourceRef: SHOP, path: "fleet", targetPattern: ".*", interval: "1h" }];
  const env = { LOG_LEVEL: "debug" };
  await using worker = await startWorker({ github, env, kubeconfig: cluster.kubeconfig, config: { deployments } });
  const secondsUntil = async (message: string, count: number, start: number): Promise<number> => {
    await until(() => worker.output.stdout.split(`"msg":"${message}"`).length > count);
    return Math.round((performance.now() - start) / 100) / 10;
  };
  const firstSeconds = await secondsUntil("run", 1, performance.now());
  await secondsUntil("job done", 1, 0);

  const push = github.push(settings("fleet", 1));
  const [before, start] = [usageOf(worker), performance.now()];
  await worker.deliver(push);
  const pushSeconds = await secondsUntil("run", 2, start);
  const workerCpuSeconds = Math.round((usageOf(worker).cpuSeconds - before.cpuSeconds) * 10) / 10;
  const validatedSeconds = await secondsUntil("job done", 2, start);
  const { peakMiB } = usageOf(worker);

  const { items } = await cluster.get("/api/v1/configmaps");
  const updated = items.filter(
    ({ metadata, data }: Untyped) => metadata.namespace.startsWith("fleet-") && data?.version === "1",
  );
  const reached = updated.length / 3;
  const met = reached === targets && pushSeconds < 30 && peakMiB * 2 ** 20 < 1e9;
  return { targets, reached, firstSeconds, pushSeconds, workerCpuSeconds, validatedSeconds, peakMiB, met };
}
