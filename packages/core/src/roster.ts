import type { Finding, Job } from "@fairlead/engine";
import { FairleadError, problemsOf, type Target } from "@fairlead/model";
import { renderingOf, unmatchedImages } from "./images.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";

/** The targets of a run, once each has been connected to and, where the command needs it, rendered. */
export interface Roster {
  jobs: Map<Target, Job>;
  /** Those that failed on the way. */
  settled: Map<Target, Finding>;
}

export function failure(error: unknown): Finding {
  return { errors: problemsOf(error) };
}

export async function muster(members: Member[], rendered: boolean, session: Session): Promise<Roster> {
  const { request, renderer, settings } = session;
  const { images = [] } = request;
  const roster: Roster = { jobs: new Map(), settled: new Map() };
  await Promise.all(
    members.map(async ({ project, target }) => {
      try {
        const job = session.open(target);
        if (rendered) {
          settings.emit({ type: "phase", phase: "generating", project: target.project, target: target.target });
          const { spec, warnings } = await renderer.render(project, target, session.clusterOf(target).capabilities);
          job.rendering = renderingOf(spec, warnings, images);
        }
        roster.jobs.set(target, job);
      } catch (error) {
        roster.settled.set(target, failure(error));
      }
    }),
  );
  const specs = [...roster.jobs.values()].flatMap(({ rendering }) => rendering?.spec ?? []);
  const unmatched = rendered && members.length > 0 && roster.settled.size === 0 ? unmatchedImages(images, specs) : [];
  if (unmatched.length > 0) throw new FairleadError(unmatched);
  return roster;
}
