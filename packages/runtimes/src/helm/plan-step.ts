import type { KubeObject } from "@fairlead/kube";
import {
  digest,
  equalJson,
  fail,
  HELM_LABELS,
  type JsonObject,
  type PlannedChange,
  type StepRecord,
  stringifyJson,
  withValue,
} from "@fairlead/model";
import { type Item, ownerLabelOf } from "../kubernetes/item.ts";
import { creation } from "../kubernetes/plan/create.ts";
import { type HookRun, planHookRuns } from "../kubernetes/plan/hooks.ts";
import type { ObjectPlanner } from "../kubernetes/plan/objects.ts";
import type { Outcome } from "../kubernetes/plan/outcome.ts";
import type { Removal } from "../kubernetes/plan/removals.ts";
import { hookHelpers, isInstalled, type StepPlan } from "../kubernetes/plan/steps.ts";
import { markLostData } from "./hook-data.ts";
import { isHelmHook, keyOf } from "./marks.ts";
import type { Release } from "./release.ts";
import type { History } from "./storage.ts";
import { HELM_MANAGER } from "./update.ts";

export interface ReleasePlan extends StepPlan {
  release: Release;
  /** Present when Helm is to run. `digest` goes on the new revision. */
  run?: { digest: string; withHooks: boolean };
  /** Listed when no change to an object accounts for the new revision. */
  change?: PlannedChange;
}

/** Undefined while the release is as the last apply left it, and git asks for nothing else. */
function whyOutdated({ latest }: History, wanted: string): Pick<PlannedChange, "reason" | "drift"> | undefined {
  if (!latest) return { reason: "Helm has no such release" };
  if (latest.status !== "deployed") return { reason: `its revision ${latest.number} is ${latest.status}` };
  if (!latest.byFairlead) return { reason: `its revision ${latest.number} was not made by an apply`, drift: true };
  return latest.labels[HELM_LABELS.digest] === wanted ? undefined : { reason: "its chart, values or objects changed" };
}

function refuseTakenName({ storage, config }: Release, history: History, own: Outcome[]): void {
  const { latest, base } = history;
  const owner = latest?.labels[HELM_LABELS.owner];
  // A release moves to another target only along with its objects.
  if (owner && !storage.isOurs(history) && !own.some(({ live }) => live && ownerLabelOf(live) === owner)) {
    fail(
      "owned-by-another",
      `The Helm release ${config.name} belongs to ${owner}. Give this one another \`name\`.`,
      storage,
    );
  }
  if (!latest || base || storage.isOurs(history) || config.options.replace) return;
  const message = `Helm keeps a release named ${config.name} that is ${latest.status}. Set \`replace\` to reuse its name.`;
  fail("helm-name-taken", message, { id: storage.id });
}

/** Helm 3 hands its post-renderer no hooks, so those run as the chart renders them. */
async function refuseAlteredHooks({ config, helm }: Release, hooks: Item[]): Promise<void> {
  const placeless = (object: JsonObject): JsonObject => withValue(object, ["metadata", "namespace"], undefined);
  for (const { id, object, resource } of hooks) {
    if (!isHelmHook(object)) fail("unsupported-hook", `Helm runs ${id} only if helm.sh/hook marks it.`, resource);
    const twins = config.hooks.filter((hook) => keyOf(hook as KubeObject) === keyOf(object));
    if (twins.some((twin) => equalJson(placeless(twin), placeless(object))) || (await helm.major()) > 3) continue;
    const message = `Helm 3 lets no image override, patch or reference reach the hook ${id}.`;
    fail("helm-lacks", `${message} Set it in the chart's values, or use Helm 4 or a \`helm\` step.`, resource);
  }
}

/** Helm holds the defaults of what it wrote, so that a field is Helm's says nothing of drift. */
function withoutOwnDrift({ change }: Outcome): void {
  if (!change?.driftedFields) return;
  const others = Object.entries(change.driftedFields).filter(([, drift]) => drift?.manager !== HELM_MANAGER);
  change.driftedFields = Object.fromEntries(others);
}

export async function planRelease(
  release: Release,
  all: Outcome[],
  removals: Removal[],
  planner: ObjectPlanner,
): Promise<ReleasePlan> {
  const { step, config, storage, survey } = release;
  const { name } = step;
  const { ledger, purpose } = survey.input;
  const history = await release.history();
  storage.refuseIfBusy(history);

  const open = ledger.steps[name]?.attempt;
  const record: StepRecord = { depth: 0, digest: planner.digestOf(name), ...(open && { attempt: open }) };
  const own = all.filter(({ item }) => item.step.name === name);
  const hooks = (planner.byStep.get(name) ?? []).filter(({ hook }) => hook);
  refuseTakenName(release, history, own);
  await refuseAlteredHooks(release, hooks);
  const { description, renderSubchartNotes } = config.options;
  const wanted = digest(stringifyJson([survey.owner, config.inputs, record.digest, description, renderSubchartNotes]));
  const outdated = whyOutdated(history, wanted);
  const plan = { name, release, record, outcomes: own, resumed: open !== undefined, hookRuns: [], hooks };
  if (!outdated && !own.some(({ change }) => change)) return plan;

  if (history.latest?.byFairlead) own.forEach(withoutOwnDrift);
  // Helm brings back a Job that has run and removed itself.
  const outcomes = own.map((outcome) =>
    outcome.live || outcome.change || purpose === "drift"
      ? outcome
      : creation(outcome.item, outcome.item.object, survey),
  );
  const install = !history.base && (open?.install || !isInstalled(own.filter(({ item }) => survey.recordOf(item))));
  const attempt = { id: `${survey.owner}:${history.next}`, install, hooksDone: [] };
  // To Helm, taking over what another step installed is an install. Its install hooks must not run again.
  const withHooks = !config.options.disableWebhooks && (install || history.base !== undefined);
  if (!withHooks && hooks.length > 0) {
    const message = `The release ${config.name} takes over objects that already run, so none of its hooks runs this time.`;
    survey.warn("hooks-skipped", message, { id: storage.id });
  }
  if (config.options.recreatePods && history.base) {
    survey.warn("recreates-pods", `Helm deletes the Pods of the release ${config.name}: recreatePods is set.`, storage);
  }
  const event = install ? "install" : "upgrade";
  const input = { step: name, hooks, event, attempt, stepDigest: record.digest, ...hookHelpers(planner) } as const;
  const hookRuns: HookRun[] = withHooks && purpose !== "drift" ? await planHookRuns(input, survey) : [];
  const hookChanges = new Set(hookRuns.flatMap(({ hooks }) => hooks.map(({ change }) => change)));
  await Promise.all(Array.from(hookChanges, (change) => markLostData(change, survey)));
  const isShown =
    outcomes.some(({ change }) => change) ||
    survey.input.withheld?.some((resource) => resource.step === name) ||
    removals.some(({ record, change }) => change && record.step === name && !record.orphan);
  const action = history.base ? "update" : "create";
  return {
    ...plan,
    outcomes,
    hookRuns,
    record: { ...record, attempt },
    run: { digest: wanted, withHooks },
    change: isShown ? undefined : { id: storage.id, step: name, action, ...outdated },
  };
}
