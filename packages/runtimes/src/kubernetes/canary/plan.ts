import { type KubeObject, unlessForbidden } from "@fairlead/kube";
import {
  type CanaryStrategy,
  digest,
  equalJson,
  fail,
  formatId,
  type JsonObject,
  type PlannedChange,
  problem,
  ROLE_LABEL,
  requirePrivilege,
  STRATEGY_ANNOTATION,
  valueAt,
} from "@fairlead/model";
import { settle } from "../fields/ownership.ts";
import { HASH_SEPARATOR, hashOf, type Item, ownedBy, refOf } from "../item.ts";
import { REPLICAS, TEMPLATE } from "../kinds.ts";
import { CANARY_OF_LABEL } from "../labels.ts";
import type { Outcome } from "../plan/outcome.ts";
import { usedBy } from "../plan/restarts.ts";
import { scaledBy, scaleKey } from "../plan/supplies.ts";
import type { Survey } from "../plan/survey.ts";
import { buildOf, podsOf } from "./app.ts";
import { stepsOf } from "./arithmetic.ts";
import { authorizationFor } from "./login.ts";
import { canaryDeployment, configCopy, sideServices, virtualService } from "./objects.ts";
import { routesTo } from "./routes.ts";
import { type RampState, requestOf, stateOf } from "./state.ts";

export interface PlannedRamp {
  strategy: CanaryStrategy;
  /** For its queries. */
  authorization?: string;
  /** For a ramp that is not already under way. */
  start: RampState;
  /** In the order in which they are made. */
  temporary: KubeObject[];
}

export interface CanaryPlan {
  outcome: Outcome;
  /** What the active Pods rely on. It is written, with the Deployment, once the release has passed. */
  held: Outcome[];
  /** Written once the Deployment is healthy. */
  routes: Outcome[];
  /** Absent where an earlier ramp is only to be cleared away. */
  ramp?: PlannedRamp;
}

/** The same in every run for one build and config, whatever the scale. The engine keys it, so that it lets no guess at a secret be tested. */
function configOf({ resource, hash }: Item): string {
  const [, content = ""] = hash.split(HASH_SEPARATOR);
  return digest(
    hashOf({ ...resource, attributes: { spec: { template: valueAt(resource.attributes, TEMPLATE) } } }) + content,
  );
}

function changesPods({ action, before, after, drift }: PlannedChange): boolean {
  return action === "update" && !drift && !equalJson(valueAt(before, TEMPLATE), valueAt(after, TEMPLATE));
}

/** Edited Secrets and ConfigMaps that nothing else in the step uses. */
function ownConfig({ item }: Outcome, siblings: Outcome[]): Outcome[] {
  const own = new Set(usedBy(item.object.spec));
  for (const other of siblings) for (const used of usedBy(other.item.object.spec)) own.delete(used);
  return siblings.filter(
    ({ item: { object }, change, live }) => change && live && own.has(`${object.kind}/${object.metadata.name}`),
  );
}

async function fleetFor(
  { item, live, intent }: Outcome,
  weighted: boolean,
  survey: Survey,
): Promise<Pick<RampState, "method" | "desired" | "ceiling">> {
  const desired = podsOf(live).wanted;
  if (weighted) return { method: "weights", desired };
  const { cluster, input } = survey;
  const type = await cluster.resolveAnyVersion("autoscaling/v2", "HorizontalPodAutoscaler");
  const listing = type && cluster.list({ type, namespace: item.object.metadata.namespace }, { signal: input.signal });
  const { items = [] } = (await listing?.catch(unlessForbidden(undefined))) ?? {};
  const autoscaler = items.find((candidate) => scaledBy(candidate) === scaleKey(item.object));
  const ours = valueAt(item.object, REPLICAS) !== undefined && !intent?.leave.some((path) => equalJson(path, REPLICAS));
  if (ours && !autoscaler) return { method: "swap", desired };
  return { method: "surge", desired, ceiling: Number(valueAt(autoscaler, ["spec", "maxReplicas"]) ?? 0) };
}

async function checkTemporary(object: KubeObject, { item }: Outcome, all: Outcome[], survey: Survey): Promise<void> {
  const id = formatId(refOf(object));
  const address = await survey.addressOf(refOf(object));
  const refuse = (code: string, why: string): void =>
    void survey.errors.push(problem(code, `The canary of ${item.id} needs ${id}, ${why}`, item.resource));
  if (!address)
    return refuse("unknown-kind", "a kind that the cluster does not serve. Install Istio, or set another traffic.");
  const live = await survey.cluster.get(address, { metadataOnly: true, signal: survey.input.signal });
  const foreign = live && live.metadata.labels?.[CANARY_OF_LABEL] !== item.object.metadata.name;
  if (foreign || all.some((other) => other.item.id === id))
    refuse("name-taken", "but that name is taken. Rename that object, or the app.");
}

async function planRamp(
  plan: CanaryPlan,
  config: Outcome[],
  strategy: CanaryStrategy,
  all: Outcome[],
  survey: Survey,
): Promise<PlannedRamp> {
  const { item, live } = plan.outcome;
  const { name, namespace } = item.object.metadata;
  const neighbours = all.filter((other) => other.live && other.item.object.metadata.namespace === namespace);
  const wanted = neighbours.find(({ item: { object } }) => object.kind === "Service" && object.metadata.name === name);
  const address =
    wanted && strategy.traffic !== "replicas" ? await survey.addressOf(refOf(wanted.item.object)) : undefined;
  const service = address && (await survey.cluster.get(address, { signal: survey.input.signal }));
  const routes = strategy.traffic === "gateway" ? neighbours.filter((other) => routesTo(other.item.object, name)) : [];
  const labelled = valueAt(live, [...TEMPLATE, "metadata", "labels", ROLE_LABEL]) === "active";
  const weighted = wanted && service && labelled && (strategy.traffic === "istio" || routes.length > 0);
  if (!weighted && strategy.traffic !== "replicas") {
    const lack = !service
      ? "it has no Service yet"
      : labelled
        ? "no live HTTPRoute of this target leads to it"
        : "its Pods are not yet an app's";
    survey.warn("canary-by-replicas", `${item.id} is ramped by replica ratio, since ${lack}.`, item.resource);
  }
  // A generated value is the live one, not the one that this run rendered.
  const copied = config.map((source) =>
    source.intent ? settle(source.live as KubeObject, source.intent).body : source.item.object,
  );
  const temporary = [
    ...copied.map((source) => configCopy(item.object, source)),
    canaryDeployment(item.object, copied),
    ...(weighted ? sideServices(item.object, service, wanted.item.object) : []),
    ...(weighted && strategy.traffic === "istio" ? [virtualService(item.object, service)] : []),
  ].map((object) => ownedBy(survey.owner, object));
  const [fleet] = await Promise.all([
    fleetFor(plan.outcome, Boolean(weighted), survey),
    ...temporary.map((object) => checkTemporary(object, plan.outcome, all, survey)),
  ]);
  const start: RampState = {
    ...fleet,
    attempt: String((survey.input.ledger.releases.at(-1)?.revision ?? 0) + 1),
    build: buildOf(item.object),
    config: configOf(item),
    previousBuild: buildOf(live as JsonObject),
    state: "canarying",
    step: 0,
    weight: 0,
    objects: temporary.map((object) => formatId(refOf(object))),
    routes: weighted ? routes.map((route) => route.item.id) : [],
  };
  const { allow, masker } = survey.input;
  const authorization = strategy.prometheus && authorizationFor(strategy.prometheus.url, allow, masker);
  return { strategy, authorization, start, temporary };
}

/** A patch or a manifest can set the annotation too, so neither its form nor its privilege is taken on trust. */
function strategyOf({ id, resource }: Item, text: string, { input }: Survey): CanaryStrategy {
  const refuse = (): never =>
    fail("invalid-project", `The annotation ${STRATEGY_ANNOTATION} of ${id} is for an app's rollout to set.`, resource);
  let strategy: CanaryStrategy | null;
  try {
    strategy = JSON.parse(text);
  } catch {
    return refuse();
  }
  if (!strategy || !(strategy.step >= 1) || typeof strategy.interval !== "string") return refuse();
  if (strategy.prometheus) requirePrivilege(input.allow, "prometheus");
  return strategy;
}

function refuseBad({ id, object, resource }: Item, survey: Survey): void {
  const message = `This release of ${id} (${buildOf(object)}) is marked bad, so an apply is refused. Change its image or config, or run \`fairlead resume\` to allow another attempt.`;
  (survey.input.purpose === "apply" ? survey.errors : survey.warnings).push(problem("release-bad", message, resource));
}

/** Undefined where the Deployment is simply written. */
export async function planCanary(outcome: Outcome, all: Outcome[], survey: Survey): Promise<CanaryPlan | undefined> {
  const { item, live, change } = outcome;
  const { ramp: open, bad } = stateOf(live);
  const siblings = all.filter((other) => other !== outcome && other.item.step === item.step);
  const config = ownConfig(outcome, siblings);
  const attached = siblings.filter(
    ({ item: { object } }) =>
      scaledBy(object) === scaleKey(item.object) ||
      (["Service", "Ingress"].includes(object.kind) && object.metadata.name === item.object.metadata.name),
  );
  const routes = siblings.filter((other) => routesTo(other.item.object, item.object.metadata.name));
  const plan: CanaryPlan = { outcome, held: [...config, ...attached], routes };
  const plain = open && plan;

  const text = item.object.metadata.annotations?.[STRATEGY_ANNOTATION];
  const halts = valueAt(item.object, REPLICAS) === 0;
  if (!text || !change || !changesPods(change) || halts || survey.input.operation !== "apply") return plain;
  const continues = open?.config === configOf(item) ? open : undefined;
  if (continues?.state === "releasing") return plan;
  if (!continues && bad.includes(configOf(item))) {
    change.reason = "its release is marked bad";
    refuseBad(item, survey);
    return plain;
  }
  if (podsOf(live).available === 0 && (!open || open.state === "releasing")) {
    change.reason = "no canary, since it has no ready Pod to fall back on";
    return plain;
  }
  const ramp = await planRamp(plan, config, strategyOf(item, text, survey), all, survey);
  const steps = stepsOf(ramp.strategy.step, (continues ?? ramp.start).method);
  change.reason = continues
    ? `its canary goes on from ${continues.step}%`
    : steps.length > 1
      ? `as a canary, in ${steps.length} steps of ${ramp.strategy.step}%`
      : "as a canary, in one step";
  const request = continues && requestOf(live as KubeObject);
  if (continues?.state === "failed" || request === "abort") {
    change.reason = "its release is marked bad";
    survey.warn(
      "release-bad",
      `This release of ${item.id} is bad. An apply only restores its traffic, and fails.`,
      item.resource,
    );
  } else if (request === "pause") {
    survey.warn(
      "canary-paused",
      `The canary of ${item.id} is paused, and an apply waits for promote, abort or resume.`,
      item.resource,
    );
  }
  return { ...plan, ramp };
}
