import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { FairleadError, fail, problem, problemsOf } from "@fairlead/model";
import { serve as listen } from "@hono/node-server";
import type { Logger } from "pino";
import { takeEnvironment } from "./config/environment.ts";
import { refuseSharedKubeconfigs } from "./config/kubeconfig.ts";
import type { Config } from "./config/load.ts";
import { FleetRecords } from "./database/fleet.ts";
import { HistoryRecords } from "./database/history.ts";
import { migrate } from "./database/migrations.ts";
import { openDatabase } from "./database/open.ts";
import { GitHubApp } from "./github/app.ts";
import { routes } from "./http/index.ts";
import { perform } from "./jobs/index.ts";
import { Metrics } from "./metrics.ts";
import { Queue, type Task } from "./queue.ts";
import { Sources } from "./sources/index.ts";
import { messageOf } from "./status.ts";
import type { Worker } from "./worker.ts";

const TICK_MS = 1000;
const EXPIRY_MS = 3_600_000;

async function runJob(worker: Worker, metrics: Metrics, id: string, task: Task, signal: AbortSignal): Promise<void> {
  const about = "deployment" in task ? { deployment: task.deployment } : { repository: task.repository };
  const log = worker.log.child({ job: id, type: task.type, ...about });
  const end = metrics.jobs.startTimer({ type: task.type });
  try {
    await perform({ ...worker, log, id, signal }, task);
    log.debug({ seconds: end({ outcome: "done" }) }, "job done");
  } catch (error) {
    log.error({ seconds: end({ outcome: "failed" }), error: messageOf(problemsOf(error)) }, "job failed");
    throw error;
  }
}

/** Queues the deployments that are due, and drops old runs, until `stop`. */
async function keepTime({ config, fleet, history, queue, log }: Worker, stop: AbortSignal): Promise<void> {
  const names = config.deployments.map(({ name }) => name);
  const tick = async (): Promise<void> => {
    const due = await fleet.takeDue(names);
    await queue.add(...due.map((deployment): Task => ({ type: "reconcile", deployment })));
  };
  const every = (milliseconds: number, work: () => Promise<void>): void => {
    const failed = ({ message }: Error): void => log.error({ error: message }, "the database failed");
    const timer = setInterval(() => work().catch(failed), milliseconds);
    stop.addEventListener("abort", () => clearInterval(timer));
  };
  await tick();
  every(TICK_MS, tick);
  every(EXPIRY_MS, () => history.expire());
}

/** Runs the worker until `draining` is aborted and its jobs have ended, or been handed back. */
export async function serve(config: Config, log: Logger, draining: AbortSignal): Promise<void> {
  const environment = takeEnvironment(config);
  const { databaseUrl, dataDirectory, port, host: hostname, apiToken, variables } = environment;
  await refuseSharedKubeconfigs(config, variables);
  const database = await openDatabase(databaseUrl, dataDirectory, log);
  await migrate(database);
  const github = new GitHubApp(environment);
  const worker: Worker = {
    config,
    environment,
    url: "",
    log,
    queue: new Queue(database, log),
    fleet: new FleetRecords(database),
    history: new HistoryRecords(database),
    github,
    sources: new Sources(environment, github),
  };
  const { queue, fleet } = worker;
  const metrics = new Metrics();
  await queue.start();
  await fleet.register(config.deployments);

  const { fetch } = routes(worker, metrics, database, draining);
  // Its stand-ins for Request and Response would also reach the clients of GitHub and the clouds.
  const server = listen({ fetch, port, hostname, overrideGlobalObjects: false });
  await once(server, "listening").catch(({ code }) =>
    fail("bad-environment", `Port ${port} cannot be used (${code}).`),
  );
  const address = server.address() as AddressInfo;
  worker.url = config.url?.replace(/\/+$/, "") ?? `http://localhost:${address.port}`;
  const cancellation = new AbortController();
  await keepTime(worker, draining);
  await queue.work(config.concurrency, (id, task, lost) =>
    runJob(worker, metrics, id, task, AbortSignal.any([lost, cancellation.signal])),
  );
  if (!apiToken) log.warn("FAIRLEAD_API_TOKEN is not set, so the dashboard and the API admit nobody");
  log.info({ port: address.port, database: databaseUrl ? "postgresql" : "embedded" }, "listening");

  if (!draining.aborted) await once(draining, "abort");
  log.info("draining");
  const stopped = new FairleadError(problem("cancelled", "The worker was stopped. The next one finishes the job."));
  const deadline = setTimeout(() => cancellation.abort(stopped), config.drainTimeout);
  // Deliveries are still stored meanwhile, as GitHub would not send them again.
  await queue.drain();
  clearTimeout(deadline);
  server.close();
  await queue.stop();
  await database.close();
  log.info("stopped");
}
