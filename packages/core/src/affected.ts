import { type Finding, isForeign, type Job } from "@fairlead/engine";
import { formatTarget, identityOf, type Target } from "@fairlead/model";
import { muster, type Roster } from "./roster.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";

interface Quiet {
  member: Member;
  job: Job;
}

/** Set only where the base commit, the head and the last release all had the same inputs. */
async function quietOf(member: Member, before: Member | undefined, session: Session): Promise<Quiet | undefined> {
  if (!before || member.target.createsCluster) return undefined;
  const { capabilities } = session.clusterOf(member.target);
  const [now, then] = await Promise.all(
    [member, before].map(({ project, target }) => session.renderer.inputsDigest(project, target, capabilities)),
  );
  if (now === undefined || now !== then) return undefined;
  const job = session.open(member.target);
  const { ledger, unfinished } = await job.history;
  const settled = !unfinished && !ledger.hold && !ledger.resources.some(({ orphan }) => orphan);
  const ours = !isForeign(ledger, member.target, session.request.repository);
  return settled && ours && ledger.inputsDigest === now ? { member, job } : undefined;
}

async function objectsOf({ clusterOf, history, rendering }: Job): Promise<string[]> {
  const recorded = await history.then(
    ({ ledger }) => ledger.resources,
    () => [],
  );
  return [...recorded, ...(rendering?.spec.resources ?? [])].map(
    (resource) => `${clusterOf(resource)} ${identityOf(resource.id)}`,
  );
}

/** Renders only the targets that a merge may change, and those that share an object with them or with `leavers`. */
export async function musterAffected(
  members: Member[],
  earlier: Member[],
  leavers: Job[],
  session: Session,
): Promise<Roster> {
  const byName = new Map(earlier.map((member) => [formatTarget(member.target), member]));
  // Whatever fails here fails again in the target's plan, which reports it.
  const judged = await Promise.all(
    members.map((member) => quietOf(member, byName.get(formatTarget(member.target)), session).catch(() => undefined)),
  );
  const affected = await muster(
    members.filter((_, index) => !judged[index]),
    true,
    session,
  );
  const touched = new Set(
    (await Promise.all([...affected.jobs.values(), ...leavers].map((job) => objectsOf(job).catch(() => [])))).flat(),
  );
  const partners: Member[] = [];
  const unaffected = new Map<Target, Finding>();
  for (const { member, job } of judged.filter((quiet) => quiet !== undefined)) {
    if (
      await objectsOf(job).then(
        (objects) => objects.some((object) => touched.has(object)),
        () => true,
      )
    )
      partners.push(member);
    else
      unaffected.set(member.target, {
        status: "skipped",
        reason: "Nothing that it reads has changed.",
        unaffected: true,
      });
  }
  const more = await muster(partners, true, session);
  return {
    jobs: new Map([...affected.jobs, ...more.jobs]),
    settled: new Map([...affected.settled, ...more.settled, ...unaffected]),
  };
}
