import {
  formatTarget,
  groupBy,
  releaseNamespace,
  repositoryRoot,
  runGit,
  type TargetRef,
  withCheckout,
} from "@fairlead/model";
import { findProjects } from "@fairlead/render";
import { listStoredTargets } from "@fairlead/stores";
import { type Member, removedOf, type Selection, selectInCopy } from "./selection.ts";
import type { Session } from "./session.ts";

/** The commit of each target that this repository deployed beside `member`, and that is not among `known`. */
async function strangersBeside(
  { target }: Member,
  known: Set<string>,
  session: Session,
): Promise<{ ref: TargetRef; commit: string }[]> {
  const stored = await listStoredTargets(
    session.clusterOf(target),
    releaseNamespace(target.backend),
    session.settings.signal,
  );
  const { backendOf } = session.bind(target);
  const unknown = stored.filter((ref) => !known.has(formatTarget(ref)));
  if (unknown.length === 0) return [];
  // In a run on one folder, most of them are simply in another.
  const elsewhere = await session.once(["all targets"], async () => {
    const { projects } = await findProjects(repositoryRoot(session.request.directory));
    return new Set(projects.flatMap(({ targets }) => targets.map(formatTarget)));
  });
  const found = unknown
    .filter((ref) => !elsewhere.has(formatTarget(ref)))
    .map(async (ref) => {
      const ledger = await backendOf(ref)
        .readLedger()
        .catch(() => undefined);
      const commit = ledger?.commit ?? ledger?.releases.at(-1)?.commit;
      return commit && ledger?.resources.length && ledger.repository === session.request.repository
        ? [{ ref, commit }]
        : [];
    });
  return (await Promise.all(found)).flat();
}

/**
 * Targets that were removed before the base commit, and never destroyed. Each is read from the commit that it last
 * matched. That must be an ancestor, or the target is one that another branch is adding.
 */
export async function findLeftovers(
  selection: Selection,
  earlier: Member[],
  members: Member[],
  session: Session,
): Promise<Member[]> {
  const { request } = session;
  const root = repositoryRoot(request.directory);
  const known = new Set([...selection.all, ...earlier.map(({ target }) => target)].map(formatTarget));
  const inClusters = members.filter(({ target }) => target.backend.type === "kubernetes");
  const places = groupBy(inClusters, ({ target }) => JSON.stringify([target.context, target.backend]));
  // A cluster that cannot be read is reported by its own targets.
  const strangers = await Promise.all(
    [...places.values()].map(([member]) => strangersBeside(member as Member, known, session).catch(() => [])),
  );
  const found = new Map<string, Member>();
  for (const [commit, group] of groupBy(strangers.flat(), (stranger) => stranger.commit)) {
    const isAncestor = await runGit(root, ["merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD"]).then(
      () => true,
      () => false,
    );
    if (!isAncestor) continue;
    const then = await withCheckout(root, commit, (copy) => selectInCopy(request, copy));
    for (const member of then) {
      const name = formatTarget(member.target);
      if (group.some(({ ref }) => formatTarget(ref) === name)) found.set(name, { ...member, lastSeenAt: commit });
    }
  }
  return removedOf([...found.values()], request, selection);
}
