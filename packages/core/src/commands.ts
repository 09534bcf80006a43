import * as engine from "@fairlead/engine";
import { type Finding, type Job, Neighbourhood, type Operation, type Settings } from "@fairlead/engine";
import { type Command, type Target, WRITING_COMMANDS } from "@fairlead/model";
import { confirmed } from "./confirmation.ts";
import { failure, muster, type Roster } from "./roster.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";

/** Each holds a lock and some watches. More at once would only queue for the same connections. */
const MAX_PARALLEL_TARGETS = 64;

type ClusterCommand = Exclude<Command, "render">;
type Order = "forward" | "backward" | "none";

interface Handler {
  renders?: true;
  order?: Order;
  run(job: Job, neighbourhood: Neighbourhood, settings: Settings): Promise<Finding>;
}

function releasing(operation: Operation, order: Order): Handler {
  return {
    order,
    run: (job, neighbourhood, settings) =>
      engine.deploy({ job, operation, neighbours: neighbourhood.of(job, false), settings }),
  };
}

const HANDLERS: Record<ClusterCommand, Handler> = {
  plan: {
    renders: true,
    run: (job, neighbourhood, settings) => engine.plan(job, neighbourhood.of(job, true), settings),
  },
  apply: { renders: true, ...releasing("apply", "forward") },
  rollback: releasing("rollback", "none"),
  destroy: releasing("destroy", "backward"),
  drift: { run: (job, neighbourhood, settings) => engine.drift(job, neighbourhood.of(job, false), settings) },
  validate: { run: (job, _, settings) => engine.validate(job, settings) },
  releases: { run: engine.releases },
  resume: { run: (job, _, settings) => engine.resume(job, settings) },
  unlock: { run: engine.unlock },
};

function forEach(
  targets: Target[],
  { jobs, settled }: Roster,
  order: Order,
  work: (job: Job) => Promise<Finding>,
): Promise<Map<Target, Finding>> {
  const attempt = (target: Target): Promise<Finding> => work(jobs.get(target) as Job).catch(failure);
  return engine.inWaves(targets, attempt, { order, maxParallel: MAX_PARALLEL_TARGETS, settled });
}

async function askFirst(
  command: ClusterCommand,
  targets: Target[],
  roster: Roster,
  neighbourhood: Neighbourhood,
  session: Session,
): Promise<Settings> {
  const { settings, request } = session;
  if (!request.confirm || !WRITING_COMMANDS.includes(command)) return settings;
  let hasWork = false;
  const plans = await forEach(targets, roster, "none", async (job) => {
    if (command === "resume" || command === "unlock") {
      hasWork = true;
      return engine.releases(job);
    }
    const deployment = { job, operation: command as Operation, neighbours: neighbourhood.of(job, true), settings };
    const plan = await engine.prepare(deployment, await job.history);
    if ("status" in plan) return plan;
    hasWork ||= plan.isRelease && plan.errors.length === 0;
    return engine.findingOf(plan);
  });
  return confirmed(plans, hasWork, request.confirm, settings);
}

async function reportRemoved({ jobs, settled }: Roster, base: string): Promise<[Target, Finding][]> {
  const findings = [...jobs].map(async ([target, job]): Promise<[Target, Finding]> => {
    const finding = job.history.then(({ ledger }) => engine.orphaned(job, ledger.resources, base), failure);
    return [target, await finding];
  });
  // Its cluster may be gone with it, which is no reason to fail.
  const excused = ([target, { errors, ...rest }]: [Target, Finding]): [Target, Finding] =>
    errors
      ? [target, { status: "skipped", reason: "It was removed, and its cluster cannot be read.", warnings: errors }]
      : [target, rest];
  return [...settled, ...(await Promise.all(findings))]
    .map(excused)
    .filter(([, { changes, status }]) => changes || status);
}

/** Runs a command that talks to clusters. `removed` are the targets that only `base` still has. */
export async function runOnClusters(
  command: ClusterCommand,
  members: Member[],
  removed: Member[],
  session: Session,
): Promise<Map<Target, Finding>> {
  const { renders = false, order = "none", run } = HANDLERS[command];
  const [roster, gone] = await Promise.all([muster(members, renders, session), muster(removed, false, session)]);
  const leavers = [...gone.jobs.values()].map((job): Job => ({ ...job, removed: true }));
  const neighbourhood = new Neighbourhood([...roster.jobs.values(), ...leavers]);
  const targets = members.map(({ target }) => target);
  const settings = await askFirst(command, targets, roster, neighbourhood, session);
  const findings = await forEach(targets, roster, order, async (job) => {
    const finding = await run(job, neighbourhood, settings).catch(failure);
    const { project, target } = job.target;
    settings.emit({
      type: "finished",
      status: finding.errors?.length ? "failed" : (finding.status ?? "succeeded"),
      project,
      target,
    });
    return finding;
  });
  return new Map([...findings, ...(await reportRemoved(gone, session.request.base ?? ""))]);
}
