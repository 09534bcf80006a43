import { type Deployment, deploy, type Finding, type Settings } from "@fairlead/engine";
import { failure, openJob, type RosterJob } from "../roster.ts";
import type { Session } from "../session.ts";

/** The first plan said that these steps would be planned again. It did not say that anything would go. */
function removalsOnly(review: Settings["review"]): Settings["review"] {
  return async (plan) => {
    const changes = plan.changes.filter(({ action }) => action === "delete" || action === "replace");
    return { errors: changes.length > 0 ? (await review?.({ ...plan, changes }))?.errors : [] };
  };
}

/**
 * A chart's output depends on the cluster that it is rendered for. So once a release has made the target's cluster,
 * the target is rendered again, and a second release fills it.
 */
export async function deployWithCluster(
  deployment: Deployment & { job: RosterJob },
  session: Session,
): Promise<Finding> {
  const { job, settings } = deployment;
  const server = job.clusterOf({});
  const first = await deploy(deployment);
  if (first.errors?.length || first.status === "skipped" || !first.changes?.length) return first;
  const fill = async (): Promise<Finding | undefined> => {
    await session.findCluster(job.target);
    if (!job.awaitsCluster && job.clusterOf({}) === server) return undefined;
    const revision = first.hold?.restores ?? settings.revision;
    const own = { ...settings, revision, review: settings.review && removalsOnly(settings.review) };
    return deploy({
      ...deployment,
      job: await openJob(job.member, job.rendering !== undefined, session),
      settings: own,
    });
  };
  const second = await fill().catch(failure);
  if (!second) return first;
  const traces = [...(first.traces ?? []), ...(second.traces ?? [])];
  return {
    ...first,
    ...second,
    changes: [...first.changes, ...(second.changes ?? [])],
    notApplied: second.notApplied ?? (second.errors?.length ? first.notApplied : undefined),
    traces: traces.length > 0 ? traces : undefined,
    warnings: [...(first.warnings ?? []), ...(second.warnings ?? [])].filter(({ code }) => code !== "cluster-awaited"),
  };
}
