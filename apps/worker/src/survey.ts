import type { Deployment } from "./config/load.ts";
import type { DeploymentRow } from "./database/fleet.ts";
import type { TargetRow } from "./status.ts";
import type { Worker } from "./worker.ts";

/** An entry of the operator's file, and all that is known of it. */
export interface Surveyed extends DeploymentRow {
  deployment: Deployment;
  targets: TargetRow[];
}

export async function survey(
  { fleet }: Worker,
  deployment: Deployment,
  options: { brief: boolean },
): Promise<Surveyed> {
  const [row, targets] = await Promise.all([
    fleet.deployment(deployment.name),
    fleet.targets(deployment.name, options),
  ]);
  return { ...row, deployment, targets };
}

export function surveyFleet(worker: Worker, options: { brief: boolean }): Promise<Surveyed[]> {
  return Promise.all(worker.config.deployments.map((deployment) => survey(worker, deployment, options)));
}
