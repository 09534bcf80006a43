import { type Command, fail } from "@fairlead/model";
import type { Deployment } from "./config/load.ts";
import type { TaskOf } from "./queue.ts";
import { type DeploymentState, isApproved, type TargetRow } from "./status.ts";
import { requestDeploy, type Worker } from "./worker.ts";

export type Fields = Record<string, unknown>;

/** Something that an operator can ask for. The dashboard shows a button for it wherever it `applies`. */
export interface Action<Subject> {
  label: string;
  /** Asked before it is sent. */
  question?: string;
  applies(subject: Subject): boolean;
  perform(worker: Worker, subject: Subject, fields: Fields): Promise<void>;
}

export interface DeploymentSubject {
  deployment: Deployment;
  state: DeploymentState;
}

export const DEPLOYMENT_ACTIONS = {
  rerun: {
    label: "Re-run",
    applies: ({ deployment, state }) => !deployment.suspend && !state.suspended,
    perform: (worker, { deployment }) => requestDeploy(worker, deployment.name),
  },
  suspend: {
    label: "Suspend",
    applies: ({ deployment, state }) => !deployment.suspend && !state.suspended,
    perform: ({ fleet }, { deployment }) => fleet.update(deployment.name, { suspended: true }),
  },
  resume: {
    label: "Resume",
    applies: ({ state }) => state.suspended === true,
    async perform({ fleet, queue }, { deployment }) {
      await fleet.update(deployment.name, { suspended: null });
      await queue.add({ type: "reconcile", deployment: deployment.name });
    },
  },
} satisfies Record<string, Action<DeploymentSubject>>;

function queueCommand(
  { queue }: Worker,
  { deployment, project, target }: TargetRow,
  command: Command,
  more: Partial<TaskOf<"command">> = {},
): Promise<void> {
  return queue.add({ ...more, type: "command", deployment, target: { project, target }, command });
}

export const TARGET_ACTIONS = {
  approve: {
    label: "Approve",
    applies: ({ state }) => state.awaiting !== undefined && !isApproved(state, state.awaiting.items),
    async perform(worker, row, { key }) {
      const { awaiting } = row.state;
      if (key !== awaiting?.key)
        fail("stale", "This is not the plan that waits now. Read the new one, and approve that.");
      await worker.fleet.updateTargets(row.deployment, [{ ...row, state: { approved: awaiting?.items } }]);
      await requestDeploy(worker, row.deployment);
    },
  },
  rollback: {
    label: "Roll back to this release",
    question: "Roll back, and hold the target until it is resumed?",
    applies: ({ state }) => state.revision !== undefined && !state.vanished,
    perform(worker, row, fields) {
      const revision = Number(fields.revision);
      if (!Number.isSafeInteger(revision) || revision < 1) fail("usage", "Give the `revision` to restore.");
      return queueCommand(worker, row, "rollback", { revision });
    },
  },
  resume: {
    label: "Resume",
    applies: ({ state }) =>
      (state.hold !== undefined || state.canary === "paused" || state.canary === "bad") && !state.vanished,
    perform: (worker, row) => queueCommand(worker, row, "resume"),
  },
  pause: {
    label: "Pause",
    applies: ({ state }) => state.canary === "ramping",
    perform: (worker, row) => queueCommand(worker, row, "pause"),
  },
  promote: {
    label: "Promote",
    question: "Give the canary all of the traffic, with no more checks?",
    applies: ({ state }) => state.canary === "ramping" || state.canary === "paused",
    perform: (worker, row) => queueCommand(worker, row, "promote"),
  },
  abort: {
    label: "Abort",
    question: "Restore the traffic, and mark this release bad?",
    applies: ({ state }) => state.canary === "ramping" || state.canary === "paused",
    perform: (worker, row) => queueCommand(worker, row, "abort"),
  },
  destroy: {
    label: "Destroy",
    question: "Delete this target's resources? Those that hold data stay.",
    applies: ({ state }) => state.vanished === true,
    perform: (worker, row) => queueCommand(worker, row, "destroy"),
  },
  "destroy-data": {
    label: "Destroy with its data",
    question: "Delete this target's resources, and its namespaces, volumes and CRDs too?",
    applies: ({ state }) => state.vanished === true,
    perform: (worker, row) => queueCommand(worker, row, "destroy", { allowDelete: true }),
  },
  forget: {
    label: "Forget",
    question: "Stop listing this target, and leave its resources in the cluster?",
    applies: ({ state }) => state.vanished === true,
    perform: ({ fleet }, row) => fleet.forget(row.deployment, row),
  },
} satisfies Record<string, Action<TargetRow>>;

/** Acts on a deployment or, where the fields name a `project` and a `target`, on that target. */
export async function act(worker: Worker, name: string, action: string, fields: Fields): Promise<void> {
  const { config, fleet, log } = worker;
  const deployment = config.deployments.find((each) => each.name === name) ?? fail("not-found", "No such deployment.");
  const on = async <Subject>(actions: Record<string, Action<Subject>>, subject: Subject): Promise<void> => {
    const chosen = (Object.hasOwn(actions, action) && actions[action]) || fail("not-found", "No such action.");
    if (!chosen.applies(subject)) fail("stale", `${chosen.label} does not apply to it as it is now.`);
    await chosen.perform(worker, subject, fields);
    log.info({ action, deployment: name, project: fields.project, target: fields.target }, "action");
  };
  if (fields.target === undefined) return on(DEPLOYMENT_ACTIONS, { deployment, ...(await fleet.deployment(name)) });
  const row = await fleet.target(name, { project: String(fields.project), target: String(fields.target) });
  return on(TARGET_ACTIONS, row ?? fail("not-found", "No such target."));
}
