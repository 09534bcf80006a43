import type { Finding, Job } from "@fairlead/engine";
import { problemsOf, type Target } from "@fairlead/model";
import { readReleasesAhead } from "@fairlead/runtimes";
import { refuseTakeover } from "./preview.ts";
import { refuseUnmatched, renderMember, type TargetRendering } from "./rendering.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";
import { lastSpec, selectsSteps } from "./step-selection.ts";

export interface RosterJob extends Job {
  member: Member;
  rendering?: TargetRendering;
}

/** The targets of a run, once each has been connected to and, where the command needs it, rendered. */
export interface Roster {
  jobs: Map<Target, RosterJob>;
  /** Those that failed on the way, or need no work. */
  settled: Map<Target, Finding>;
}

export function failure(error: unknown): Finding {
  return { errors: problemsOf(error) };
}

/** So that the answer arrives while a chart renders. An apply must not: it may wait long for its lock or its turn. */
async function discoverEarly({ project }: Member, { target, history }: Job, session: Session): Promise<void> {
  if (project.config.steps.some((step) => "helmRelease" in step && step.context === undefined)) {
    return readReleasesAhead(
      session.clusterOf(target),
      target,
      history.then(({ ledger }) => ledger),
      session.settings.signal,
    );
  }
  const { ledger } = await history;
  if (ledger.resources.some(({ type, context }) => type !== "Terraform" && context === undefined)) {
    await session.clusterOf(target).resolve("v1", "Namespace");
  }
}

export async function openJob(member: Member, rendered: boolean, session: Session): Promise<RosterJob> {
  const { request, settings } = session;
  const { target } = member;
  const job = session.open(target);
  // Whoever needs it asks again, and reports the failure.
  if (rendered && request.command === "plan") {
    discoverEarly(member, job, session).catch(() => {});
    // The handshake starts only in a turn of the event loop, which rendering would put off.
    await new Promise((resolve) => setTimeout(resolve));
    await new Promise(setImmediate);
  }
  if (rendered) settings.emit({ type: "phase", phase: "generating", project: target.project, target: target.target });
  const rendering = rendered ? await renderMember(member, session, { online: true }) : undefined;
  if (target.preview) await refuseTakeover(job, session);
  return { ...job, member, rendering };
}

export async function muster(members: Member[], rendered: boolean, session: Session): Promise<Roster> {
  const { request } = session;
  const roster: Roster = { jobs: new Map(), settled: new Map() };
  await Promise.all(
    members.map(async (member) => {
      const { target } = member;
      try {
        await session.findCluster(target);
        roster.jobs.set(target, await openJob(member, rendered, session));
      } catch (error) {
        roster.settled.set(target, failure(error));
      }
    }),
  );
  if (!rendered || roster.settled.size > 0) return roster;
  const jobs = [...roster.jobs.values()];
  const past = selectsSteps(request) ? jobs.map(({ history }) => history.then(lastSpec).catch(() => [])) : [];
  refuseUnmatched(
    members,
    jobs.flatMap(({ rendering }) => rendering ?? []),
    (await Promise.all(past)).flat(),
    request,
  );
  return roster;
}
