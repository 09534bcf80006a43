import { formatTarget, type Problem, type Target } from "@fairlead/model";
import type { Deployment } from "../config/load.ts";
import type { Copy } from "../sources/index.ts";
import type { JobContext } from "../worker.ts";
import { inspect } from "./run-deployment.ts";

/** Brings the deployment's list of targets in step with the source. Nothing is destroyed. */
export async function discoverTargets(context: JobContext, deployment: Deployment, copy: Copy): Promise<void> {
  const { fleet } = context;
  const { name } = deployment;
  const targets: Target[] = [];
  const skip = (target: Target): string => {
    targets.push(target);
    return "It is only listed.";
  };
  const request = { command: "render", directory: copy.root, commit: copy.revision, offline: true, skip } as const;
  const { errors } = await inspect(context, deployment, request);
  await fleet.addTargets(name, targets);
  await fleet.updateTargets(
    name,
    targets.map((target) => ({
      ...target,
      state: { seenAt: copy.revision, environment: target.environment ?? null, vanished: null, progress: null },
    })),
  );
  // A project that cannot be read may hold the rest.
  if (!errors.every(({ code }: Problem) => code === "no-target" || code === "no-project")) return;
  const present = new Set(targets.map(formatTarget));
  const renamed = new Set(targets.flatMap(({ previousNames }) => previousNames.map(formatTarget)));
  const missing = (await fleet.targets(name, { brief: true })).filter((row) => !present.has(formatTarget(row)));
  for (const row of missing) {
    if (renamed.has(formatTarget(row)) || row.state.revision === undefined) await fleet.forget(name, row);
  }
  await fleet.updateTargets(
    name,
    missing.map((row) => ({ ...row, state: { vanished: true, awaiting: null, progress: null } })),
  );
}
