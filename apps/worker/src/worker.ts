import type { Logger } from "pino";
import type { Environment } from "./config/environment.ts";
import type { Config } from "./config/load.ts";
import type { FleetRecords } from "./database/fleet.ts";
import type { HistoryRecords } from "./database/history.ts";
import type { GitHubApp } from "./github/app.ts";
import type { Queue } from "./queue.ts";
import type { Sources } from "./sources/index.ts";

/** What jobs and HTTP handlers work with. */
export interface Worker {
  config: Config;
  environment: Environment;
  /** Where people reach it, with no slash at the end. */
  url: string;
  log: Logger;
  queue: Queue;
  fleet: FleetRecords;
  history: HistoryRecords;
  github: GitHubApp;
  sources: Sources;
}

/** A worker, at one job. */
export interface JobContext extends Worker {
  /** Also that of the job's run, if it comes to one. */
  id: string;
  signal: AbortSignal;
}

/** Deploys even if nothing has changed. */
export async function requestDeploy({ fleet, queue }: Worker, deployment: string): Promise<void> {
  await fleet.update(deployment, { requestedAt: new Date().toISOString() });
  await queue.add({ type: "reconcile", deployment });
}
