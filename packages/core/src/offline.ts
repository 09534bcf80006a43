import { changedPart, EMPTY_SPEC, type Finding, loadGraph, orphaned, planOffline, showSpec } from "@fairlead/engine";
import {
  formatTarget,
  type ImageOverride,
  type PlannedChange,
  type Problem,
  parseId,
  problem,
  problemsOf,
  type Spec,
  type Target,
} from "@fairlead/model";
import { refuseUnmatched, renderMember, type TargetRendering } from "./rendering.ts";
import { failure } from "./roster.ts";
import type { Member } from "./selection.ts";
import type { Session } from "./session.ts";

interface Rendered {
  spec: Spec;
  rendering: TargetRendering;
  /** Its releases could be read. */
  reached: boolean;
  warnings: Problem[];
}

/** A cluster sharpens a render, with its kinds and its image overrides, but `render` must work without one. */
async function renderOne(member: Member, online: boolean, session: Session): Promise<Rendered> {
  const { target } = member;
  const notes: Problem[] = [];
  const reach = async (): Promise<ImageOverride[]> => {
    await session.findCluster(target);
    return (await session.open(target).history).ledger.images ?? [];
  };
  const recorded = online
    ? await reach().catch(
        (error) =>
          void notes.push(problem("offline", `Rendered without the cluster. ${problemsOf(error)[0]?.message}`)),
      )
    : undefined;
  const rendering = await renderMember(member, session, { online: recorded !== undefined });
  const rendered = rendering.shown(recorded ?? []);
  for (const resource of rendered.spec.resources)
    session.runtimeOf(target).learnSecrets(resource, session.settings.masker);
  return {
    spec: rendered.spec,
    warnings: [...notes, ...rendered.warnings],
    rendering,
    reached: recorded !== undefined,
  };
}

type Show = (target: Target, rendered: Rendered) => Finding | Promise<Finding>;

/** Renders all before it shows any, so that one target's secrets are masked in the others too. */
async function showEach(
  members: Member[],
  online: boolean,
  session: Session,
  show: Show,
): Promise<Map<Target, Finding>> {
  const renders = await Promise.allSettled(members.map((member) => renderOne(member, online, session)));
  const renderings = renders.flatMap((render) => (render.status === "fulfilled" ? render.value.rendering : []));
  if (renderings.length === members.length) refuseUnmatched(members, renderings, [], session.request);
  const findings = members.map(async ({ target }, index): Promise<[Target, Finding]> => {
    const render = renders[index] as PromiseSettledResult<Rendered>;
    if (render.status === "rejected") return [target, failure(render.reason)];
    const finding = await (async () => show(target, render.value))().catch(failure);
    return [
      target,
      {
        ...finding,
        ...render.value.rendering.seenImages(),
        warnings: [...render.value.warnings, ...(finding.warnings ?? [])],
      },
    ];
  });
  return new Map(await Promise.all(findings));
}

export function render(members: Member[], session: Session): Promise<Map<Target, Finding>> {
  const show: Show = (target, { spec }) => showSpec(session.runtimeOf(target), spec, session.settings);
  return showEach(members, !session.request.offline, session, show);
}

const NOTHING = { spec: EMPTY_SPEC, warnings: [] };

/** Why a step may be left out of an offline rendering, by the code of its warning. */
const UNRENDERED: Record<string, string> = {
  untrusted: "it is not rendered for an untrusted checkout",
  "other-packages": "the base commit's npm packages are not installed",
};

function unrendered({ warnings }: Pick<Rendered, "warnings">): Problem[] {
  return warnings.filter(({ code }) => Object.hasOwn(UNRENDERED, code));
}

/** A step that could not be rendered must not read as one with no changes. */
function unknownChanges(causes: Problem[]): PlannedChange[] {
  return [...new Map(causes.map(({ id = "", code }) => [id, code]))].map(([id, code]) => ({
    id,
    step: parseId(id).name,
    action: "update",
    unchecked: `${UNRENDERED[code]}, so its changes are unknown`,
  }));
}

export function graph(members: Member[], session: Session): Promise<Map<Target, Finding>> {
  return showEach(members, !session.request.offline, session, async (target, { spec, reached }) => {
    const { graphOf, standingOf } = await loadGraph();
    const standing = reached ? await standingOf(session.open(target), session.settings) : undefined;
    const own = members.find((member) => member.target === target)?.project.config.targets[target.target];
    return { graph: { Project: target.project, Workspace: own?.workspace ?? "", Resources: graphOf(spec, standing) } };
  });
}

/** The base commit's rendering against the head's. `earlier` and `removed` are members of the base commit. */
export async function compareWithBase(
  { members, earlier, removed, base }: { members: Member[]; earlier: Member[]; removed: Member[]; base: string },
  session: Session,
): Promise<Map<Target, Finding>> {
  const byName = new Map(earlier.map((member) => [formatTarget(member.target), member]));
  const renderBase = async (member: Member | undefined): Promise<Pick<Rendered, "spec" | "warnings">> => {
    const { spec, warnings } = member
      ? (await renderMember(member, session, { online: false, earlier: true })).shown([])
      : NOTHING;
    for (const resource of spec.resources)
      session.runtimeOf((member as Member).target).learnSecrets(resource, session.settings.masker);
    return { spec, warnings };
  };
  const findings = await showEach(members, false, session, async (target, head) => {
    const before = [target, ...target.previousNames].map((name) => byName.get(formatTarget(name))).find(Boolean);
    const warnings: Problem[] = [];
    // A pull request that mends a broken base must still get its plan.
    const old = await renderBase(before).catch((error) => {
      warnings.push(
        problem(
          "base-unreadable",
          `All is shown as new, since ${base} does not render: ${problemsOf(error)[0]?.message}`,
        ),
      );
      return NOTHING;
    });
    const [hidden, wasHidden] = [unrendered(head), unrendered(old)];
    // Its objects would be shown as deleted.
    const errors = hidden.filter(({ id }) => !wasHidden.some((other) => other.id === id));
    if (errors.length > 0) return { errors, warnings };
    // And those of a step that only the head renders, as new. A module's own steps are named after it.
    const unknown = wasHidden.flatMap(({ id = "", code }) => (code === "other-packages" ? parseId(id).name : []));
    const isKnown = (step: string): boolean => !unknown.some((name) => step === name || step.startsWith(`${name}.`));
    const known = { ...head.spec, resources: head.spec.resources.filter(({ step }) => isKnown(step)) };
    const plan = planOffline({ target, runtime: session.runtimeOf(target) }, old.spec, known, session.settings);
    const verdict = await session.settings.judge?.(target, plan.changes ?? []);
    return {
      ...plan,
      ...(await changedPart(plan, head.spec)),
      changes: [...(plan.changes ?? []), ...unknownChanges([...hidden, ...wasHidden])],
      errors: [...(plan.errors ?? []), ...(verdict?.errors ?? [])],
      warnings: [...warnings, ...(verdict?.warnings ?? [])],
    };
  });
  for (const member of removed) {
    const finding = renderBase(member).then(({ spec }) => orphaned(member, spec.resources, base), failure);
    findings.set(member.target, await finding);
  }
  return findings;
}
