import * as engine from "@fairlead/engine";
import { type Finding, type Job, Neighbourhood, type Operation, type Settings } from "@fairlead/engine";
import { type CanaryCommand, type Command, isCanaryCommand, type Target, WRITING_COMMANDS } from "@fairlead/model";
import { musterAffected } from "./affected.ts";
import { confirmed, within } from "./confirmation.ts";
import { deployWithCluster } from "./own-cluster/deploy.ts";
import type { RunRequest } from "./request.ts";
import { departsFromGit, limitOf } from "./request-rules.ts";
import { failure, muster, type Roster, type RosterJob } from "./roster.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";
import { selectsSteps } from "./step-selection.ts";

/** Each holds a lock and some watches. More at once would only queue for the same connections. */
const MAX_PARALLEL_TARGETS = 64;

type ClusterCommand = Exclude<Command, "render" | "graph">;
type Order = "forward" | "backward" | "none";

interface Handler {
  renders?: true;
  order?: Order;
  run(job: RosterJob, neighbourhood: Neighbourhood, settings: Settings, session: Session): Promise<Finding>;
}

function releasing(operation: Operation, order: Order): Handler {
  return {
    order,
    run(job, neighbourhood, settings, session) {
      const deployment = { job, operation, neighbours: neighbourhood.of(job, false), settings };
      const mayMakeCluster = job.target.createsCluster && operation !== "destroy";
      return mayMakeCluster ? deployWithCluster(deployment, session) : engine.deploy(deployment);
    },
  };
}

/** For commands that make no plan, which is where another repository's target is otherwise refused. */
function ownOnly(run: (job: Job, settings: Settings, session: Session) => Promise<Finding>): Handler {
  return {
    async run(job, _, settings, session) {
      // A ledger that cannot be read must not keep a lock from being broken.
      const history = await job.history.catch(() => undefined);
      if (history) engine.refuseForeign(history.ledger, job.target, settings.repository);
      return run(job, settings, session);
    },
  };
}

function steering(command: CanaryCommand): Handler {
  return {
    run: (job, neighbourhood, settings, session) =>
      ownOnly(() => engine.steer(command, job, neighbourhood.of(job, false), settings)).run(
        job,
        neighbourhood,
        settings,
        session,
      ),
  };
}

const HANDLERS: Record<ClusterCommand, Handler> = {
  plan: {
    renders: true,
    async run(job, neighbourhood, settings, { request }) {
      const spec = selectsSteps(request) ? undefined : job.rendering?.spec;
      // The plan meets the same failure, and reports it.
      if (spec) await job.runtime.prepare?.(job.target, spec, settings.signal).catch(() => {});
      return engine.plan(job, neighbourhood.of(job, true), settings);
    },
  },
  apply: { renders: true, ...releasing("apply", "forward") },
  rollback: releasing("rollback", "none"),
  destroy: releasing("destroy", "backward"),
  drift: { run: (job, neighbourhood, settings) => engine.drift(job, neighbourhood.of(job, false), settings) },
  validate: ownOnly(engine.validate),
  trace: ownOnly(async (job, _, session) => (await import("./trace.ts")).trace(job, session)),
  releases: ownOnly(engine.releases),
  resume: ownOnly(engine.resume),
  pause: steering("pause"),
  promote: steering("promote"),
  abort: steering("abort"),
  unlock: ownOnly(engine.unlock),
  migrate: ownOnly(engine.migrate),
};

function forEach(
  targets: Target[],
  { jobs, settled }: Roster,
  order: Order,
  work: (job: RosterJob) => Promise<Finding>,
  maxParallel: number = MAX_PARALLEL_TARGETS,
): Promise<Map<Target, Finding>> {
  const attempt = (target: Target): Promise<Finding> => work(jobs.get(target) as RosterJob).catch(failure);
  return engine.inWaves(targets, attempt, { order, maxParallel, settled });
}

async function askFirst(
  command: ClusterCommand,
  targets: Target[],
  roster: Roster,
  neighbourhood: Neighbourhood,
  session: Session,
): Promise<Settings> {
  const { request } = session;
  const review = request.expect ? within(request.expect.targets, request.review) : request.review;
  const settings = { ...session.settings, review };
  if (!request.confirm || !WRITING_COMMANDS.includes(command)) return settings;
  let hasWork = false;
  const plans = await forEach(targets, roster, "none", async (job) => {
    if (command === "migrate") {
      const finding = await engine.planMigration(job);
      hasWork ||= finding.status !== "skipped";
      return finding;
    }
    if (command === "resume" || command === "unlock" || isCanaryCommand(command)) {
      hasWork = true;
      return engine.releases(job, settings);
    }
    const deployment = { job, operation: command as Operation, neighbours: neighbourhood.of(job, true), settings };
    const plan = await engine.prepare(deployment, await job.history);
    if ("status" in plan) return plan;
    hasWork ||= plan.isRelease && plan.errors.length === 0;
    return engine.findingOf(plan);
  });
  return confirmed(plans, hasWork, request.confirm, settings);
}

async function reportRemoved(
  { jobs, settled }: Roster,
  removed: Member[],
  { base, affectedSince, repository }: RunRequest,
): Promise<[Target, Finding][]> {
  const findings = [...jobs].map(async ([target, job]): Promise<[Target, Finding]> => {
    const commit = removed.find((member) => member.target === target)?.lastSeenAt ?? base ?? affectedSince ?? "";
    const finding = job.history.then(
      ({ ledger }) =>
        engine.isForeign(ledger, target, repository) ? {} : engine.orphaned(job, ledger.resources, commit),
      failure,
    );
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

/** Runs a command that talks to clusters. `earlier` are the members at `affectedSince`; `removed` have left git. */
export async function runOnClusters(
  command: ClusterCommand,
  { members, earlier, removed }: { members: Member[]; earlier?: Member[]; removed: Member[] },
  session: Session,
): Promise<Map<Target, Finding>> {
  const { request } = session;
  const { renders = false, order = "none", run } = HANDLERS[command];
  const gone = await muster(removed, false, session);
  const leavers = [...gone.jobs.values()].map((job): Job => ({ ...job, removed: true }));
  const roster = await (earlier && !departsFromGit(request)
    ? musterAffected(members, earlier, leavers, session)
    : muster(members, renders, session));
  const neighbourhood = new Neighbourhood([...roster.jobs.values(), ...leavers]);
  const targets = members.map(({ target }) => target);
  const settings = await askFirst(command, targets, roster, neighbourhood, session);
  const limited = renders ? limitOf(request) : undefined;
  const work = async (job: RosterJob): Promise<Finding> => {
    const finding = await run(job, neighbourhood, settings, session).catch(failure);
    const { project, target } = job.target;
    settings.emit({
      type: "finished",
      status: finding.errors?.length ? "failed" : (finding.status ?? "succeeded"),
      project,
      target,
    });
    return {
      ...finding,
      ...job.rendering?.seenImages(finding),
      ...(command === "plan" && job.rendering && (await engine.changedPart(finding, job.rendering.spec))),
      ...job.rendering?.objectsHash(),
      ...(limited && { limited }),
    };
  };
  const maxParallel = WRITING_COMMANDS.includes(command) ? request.maxParallel : undefined;
  const findings = await forEach(targets, roster, order, work, maxParallel);
  return new Map([...findings, ...(await reportRemoved(gone, removed, request))]);
}
