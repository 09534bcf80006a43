import {
  FairleadError,
  type Masker,
  maskObject,
  type Neighbours,
  type PlannedChange,
  problem,
  type Runtime,
  type Spec,
} from "@fairlead/model";
import { compareRenderings } from "./compare.ts";
import { findingOf, selectorOf } from "./deploy.ts";
import { type Goal, renderedGoal } from "./goal.ts";
import { guard } from "./guards.ts";
import type { History } from "./history.ts";
import type { Job, Settings } from "./job.ts";
import { makePlan } from "./plan.ts";
import type { Finding } from "./present.ts";
import { References } from "./references.ts";
import { SecretPlaces } from "./secret-places.ts";
import { canariesOf, tellCanaries } from "./steer.ts";

export async function plan(job: Job, neighbours: Neighbours, settings: Settings): Promise<Finding> {
  const history = await job.history;
  const goal = await renderedGoal(job, history, settings);
  return findingOf(await makePlan({ binding: job, history, goal, purpose: "plan", neighbours }, settings));
}

/** Compares two renderings under the guards that a real plan would meet. */
export function planOffline(job: Pick<Job, "target" | "runtime">, base: Spec, spec: Spec, settings: Settings): Finding {
  const changes = compareRenderings(job.runtime, base, spec, settings.masker);
  const approved = (id: string): boolean => settings.approves(job.target, id);
  return { changes, errors: guard(changes, { spec, records: base.resources, approved, sweeping: false }) };
}

export function showSpec(runtime: Runtime, spec: Spec, { masker }: Settings): Finding {
  const places = new SecretPlaces(spec, new Map(), undefined, masker);
  const sensitive = spec.resources.map((resource) => [
    ...runtime.learnSecrets(resource, masker),
    ...places.pathsIn(resource),
  ]);
  return {
    resources: spec.resources.map(({ id, type, step, context, attributes }, index) => ({
      id,
      type,
      step,
      ...(context && { context }),
      attributes: maskObject(attributes, { masker, sensitive: sensitive[index] }),
    })),
  };
}

/** A target that git no longer has. Nothing of it is deleted until it is destroyed by name. */
export function orphaned(job: Pick<Job, "target">, resources: { id: string; step: string }[], base: string): Finding {
  if (resources.length === 0) return {};
  const reason = "its target was removed";
  const command = `fairlead destroy ${selectorOf(job)} --base ${base}`;
  return {
    changes: resources.map(({ id, step }): PlannedChange => ({ id, step, action: "orphan", reason })),
    warnings: [
      problem("target-removed", `This target was removed, and its resources stay. To delete them, run: ${command}`),
    ],
  };
}

const NEVER_APPLIED = "It has no release.";

function releasedSpec(history: History): Promise<Spec> | undefined {
  return history.latest && history.specOf(history.latest.revision);
}

export async function drift(job: Job, neighbours: Neighbours, settings: Settings): Promise<Finding> {
  const history = await job.history;
  const spec = await releasedSpec(history);
  if (!spec) return { status: "skipped", reason: NEVER_APPLIED };
  const goal: Goal = { operation: "apply", spec, warnings: [] };
  const found = findingOf(await makePlan({ binding: job, history, goal, purpose: "drift", neighbours }, settings));
  return { ...found, revision: history.latest?.revision };
}

/** The last release's spec, with its secrets made known to the masker: a Pod's log or Events may quote any of them. */
export async function learnRelease(
  job: Job,
  masker: Masker,
): Promise<{ spec: Spec; secrets: SecretPlaces } | undefined> {
  const history = await job.history;
  const stored = await releasedSpec(history);
  if (!stored) return undefined;
  const { spec, sites } = await new References(job.sources, masker).resolve(stored);
  for (const secret of spec.resources.flatMap(({ secrets }) => secrets ?? [])) masker.add(secret);
  for (const resource of spec.resources) job.runtime.learnSecrets(resource, masker);
  return { spec, secrets: new SecretPlaces(spec, sites, history.ledger.secrets, masker) };
}

export async function validate(job: Job, { masker, signal }: Settings): Promise<Finding> {
  const history = await job.history;
  const { spec } = (await learnRelease(job, masker)) ?? {};
  if (!spec) return { errors: [problem("no-release", `${NEVER_APPLIED} Apply it first.`)] };
  const health = await job.runtime.health(spec, masker, signal, job.target);
  const errors = health
    .filter(({ state }) => state !== "ready")
    .map(({ id, message }) => problem("unhealthy", `${id} is not ready: ${message}`, { id }));
  return { revision: history.latest?.revision, unfinished: history.unfinished?.revision, health, errors };
}

export async function releases(job: Job, settings: Settings): Promise<Finding> {
  const history = await job.history;
  const { ledger, unfinished } = history;
  // Releases that are kept outside the cluster can be listed without it.
  const ramps = unfinished ? await tellCanaries("show", job, history, settings).catch(unlessBug) : [];
  return { releases: ledger.releases, hold: ledger.hold, ...canariesOf(ramps) };
}

function unlessBug(error: unknown): never[] {
  if (error instanceof FairleadError) return [];
  throw error;
}
