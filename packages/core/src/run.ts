import { type Finding, present, presentProblems } from "@fairlead/engine";
import {
  type Problem,
  problem,
  problemsOf,
  type Result,
  repositoryRoot,
  type Target,
  withCheckout,
} from "@fairlead/model";
import { runOnClusters } from "./commands.ts";
import { provenCommit, whyUnproven } from "./images/promotion.ts";
import { findLeftovers } from "./leftovers.ts";
import { compareWithBase, graph, render } from "./offline.ts";
import type { RunRequest } from "./request.ts";
import { checkRequest } from "./request-rules.ts";
import { type Member, removedOf, type Selection, select, selectInCopy, selectionErrors } from "./selection.ts";
import { Session } from "./session.ts";
import { keepToTrustedBase } from "./trusted-base.ts";

interface Findings {
  errors: Problem[];
  findings: Map<Target, Finding>;
}

/** Targets that the caller skips, and those that may depend on a project which could not be read. */
function leftOut(
  members: Member[],
  { all, errors }: Selection,
  { skip, command, promote }: RunRequest,
): Map<Target, Finding> {
  const readable = new Set(all.map(({ project }) => project));
  const reasonFor = (target: Target): string | undefined => {
    const unread =
      command === "apply" && errors.length > 0 && target.dependsOn.find(({ project }) => !readable.has(project));
    return (
      skip?.(target) ??
      (promote && whyUnproven(promote, target)) ??
      (unread ? `It depends on the project ${unread.project}, which may be one that failed.` : undefined)
    );
  };
  return new Map(
    members.flatMap(({ target }): [Target, Finding][] => {
      const reason = reasonFor(target);
      return reason ? [[target, { status: "skipped", reason }]] : [];
    }),
  );
}

async function dispatch(
  selection: Selection,
  earlier: Member[],
  unchangedSince: Member[] | undefined,
  session: Session,
): Promise<Findings> {
  const { request } = session;
  const { command, base, offlineBase } = request;
  const passedOver = await keepToTrustedBase(selection.members, request);
  const gone = await removedOf(earlier, request, selection);
  const destroysRemoved = command === "destroy" && base !== undefined;
  if (destroysRemoved && gone.length === 0) {
    return { errors: [problem("no-target", `No matching target was removed since ${base}.`)], findings: new Map() };
  }
  const chosen = destroysRemoved ? gone : selection.members;
  const skipped = leftOut(chosen, selection, request);
  const members = chosen.filter(({ target }) => !skipped.has(target));
  const lasting = base !== undefined && request.repository !== undefined && !request.preview && !request.promote;
  const leftovers =
    lasting && (command === "apply" || (command === "plan" && offlineBase === undefined))
      ? await findLeftovers(selection, earlier, members, session)
      : [];
  const removed = destroysRemoved ? [] : [...gone, ...leftovers];
  const findings = await (command === "render" || command === "graph"
    ? { render, graph }[command](members, session)
    : offlineBase !== undefined && command === "plan"
      ? compareWithBase({ members, earlier, removed, base: offlineBase }, session)
      : runOnClusters(command, { members, earlier: unchangedSince, removed }, session));
  const inOrder = [...chosen, ...removed].flatMap(({ target }): [Target, Finding][] => {
    const finding = skipped.get(target) ?? findings.get(target);
    const warnings = [...(passedOver.get(target) ?? []), ...(finding?.warnings ?? [])];
    return finding ? [[target, { ...finding, warnings }]] : [];
  });
  return { errors: selectionErrors(selection, gone, request), findings: new Map(inOrder) };
}

/** Lends the run's selection in another revision, whose files stay for as long as `use` runs. */
function withMembersAt(
  revision: string | undefined,
  request: RunRequest,
  use: (members?: Member[]) => Promise<Findings>,
): Promise<Findings> {
  if (revision === undefined) return use();
  return withCheckout(repositoryRoot(request.directory), revision, async (copy) =>
    use(await selectInCopy(request, copy)),
  );
}

async function findIn(copy: string | undefined, session: Session): Promise<Findings> {
  const { request } = session;
  const selection = await select(request, copy);
  // Planning a lone target costs less than copying a commit to learn whether that is needed.
  const sifts = request.command === "plan" && request.offlineBase === undefined && selection.members.length > 1;
  const since = sifts ? request.affectedSince : undefined;
  const base = request.offlineBase ?? request.base ?? since;
  return withMembersAt(base, request, (earlier = []) =>
    since === base
      ? dispatch(selection, earlier, since === undefined ? undefined : earlier, session)
      : withMembersAt(since, request, (members) => dispatch(selection, earlier, members, session)),
  );
}

async function find(session: Session): Promise<Findings> {
  const { request } = session;
  checkRequest(request);
  if (!request.promote) return findIn(undefined, session);
  const commit = provenCommit(request.promote, request);
  return withCheckout(repositoryRoot(request.directory), commit, (copy) => findIn(copy, session));
}

/** Runs one command. It never throws: every failure is in the result, which is masked. */
export async function run(request: RunRequest): Promise<Result> {
  const session = new Session({ ...request, commit: request.promote?.commit ?? request.commit });
  const { masker } = session.settings;
  const { errors, findings } = await find(session)
    .catch((error): Findings => ({ errors: problemsOf(error), findings: new Map() }))
    .finally(() => session.close());
  return {
    command: request.command,
    commit: await session.settings.commit,
    errors: presentProblems(errors, masker),
    targets: [...findings].map(([target, finding]) => present(target, finding, masker)),
  };
}
