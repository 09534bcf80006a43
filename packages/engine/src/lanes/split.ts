import {
  fail,
  identityOf,
  type Lane,
  type Ledger,
  memo,
  type Resource,
  type ResourceRecord,
  type Spec,
  type StepRecord,
} from "@fairlead/model";

/** Equal for lanes that reach one cluster. Undefined for a lane that writes to none. */
export type ClusterOf = (lane: Lane) => string | undefined;

export function laneKey({ type = "Kubernetes", context }: Lane): string {
  return context === undefined ? type : `${type}@${context}`;
}

/** Only the fields of a lane, and only where they are not the defaults. */
export function laneOf({ type = "Kubernetes", context }: Lane): Lane {
  return { ...(type !== "Kubernetes" && { type }), ...(context !== undefined && { context }) };
}

export function distinctLanes(members: Lane[]): Lane[] {
  return [...new Map(members.map((member) => [laneKey(member), member])).values()].map(laneOf);
}

/** The steps of the chosen lanes, and their resources. */
export function specWhere(spec: Spec, chosen: (lane: Lane) => boolean): Spec {
  const steps = spec.steps.filter(chosen);
  if (steps.length === spec.steps.length) return spec;
  const names = new Set(steps.map(({ name }) => name));
  return { ...spec, steps, resources: spec.resources.filter(({ step }) => names.has(step)) };
}

export function specIn(lane: Lane, spec: Spec): Spec {
  return specWhere(spec, (other) => laneKey(other) === laneKey(lane));
}

/** What a step left behind in one lane is stored apart from what it now does in another. */
export function storedName(step: string, lane: Lane, spec: Spec): string {
  const moved = spec.steps.some((other) => other.name === step && laneKey(other) !== laneKey(lane));
  return moved ? `${step}@${laneKey(lane)}` : step;
}

function stepName(stored: string): string {
  return stored.replace(/@.*/s, "");
}

/** The lane of the spec that renders an object, looked up from any lane on the same cluster. */
export function claimsOf(spec: Spec, clusterOf: ClusterOf): (id: string, from: Lane) => Lane | undefined {
  const claims = new Map<string, Resource>();
  const keyOf = (id: string, lane: Lane): string => `${clusterOf(lane) ?? laneKey(lane)} ${identityOf(id)}`;
  for (const resource of spec.resources) {
    const { id, step } = resource;
    const first = memo(claims, keyOf(id, resource), () => resource);
    if (first === resource) continue;
    const message = `${id} is in the steps ${first.step} and ${step}, which reach the same cluster. Remove one.`;
    fail("duplicate-resource", message, resource);
  }
  return (id, from) => {
    const claim = claims.get(keyOf(id, from));
    return claim && laneOf(claim);
  };
}

function movedRecord(record: ResourceRecord, to: Lane): ResourceRecord {
  const { context: _context, ...rest } = record;
  const { id, step, uid, hook } = record;
  const type = to.type ?? "Kubernetes";
  // Hashes and fingerprints mean something only to the runtime that made them.
  return type === record.type ? { ...rest, ...to } : { id, step, uid, hook, ...to, type };
}

/** Hands each record to the lane that now renders its object on the same cluster, so that no lane deletes it. */
export function followSpec(ledger: Ledger, spec: Spec, clusterOf: ClusterOf): Ledger {
  const claimOf = claimsOf(spec, clusterOf);
  const laneNearby = (name: string, from: Lane): Lane | undefined => {
    const step = spec.steps.find((candidate) => candidate.name === name);
    return step && clusterOf(step) !== undefined && clusterOf(step) === clusterOf(from) ? laneOf(step) : undefined;
  };
  const resources = ledger.resources.map((record) => {
    const withStep = laneNearby(record.step, record);
    const to = claimOf(record.id, record) ?? (withStep?.type === laneOf(record).type ? withStep : undefined);
    return to ? movedRecord(record, to) : record;
  });
  const steps = Object.entries(ledger.steps).map(([stored, record]): [string, StepRecord] => {
    const { type: _type, context: _context, ...rest } = record;
    return [stored, { ...rest, ...(laneNearby(stepName(stored), record) ?? laneOf(record)) }];
  });
  return { ...ledger, resources, steps: Object.fromEntries(steps) };
}

export function ledgerIn(lane: Lane, ledger: Ledger): Ledger {
  const isOwn = (other: Lane): boolean => laneKey(other) === laneKey(lane);
  const steps = Object.entries(ledger.steps).filter(([, record]) => isOwn(record));
  return {
    ...ledger,
    resources: ledger.resources.filter(isOwn),
    steps: Object.fromEntries(steps.map(([stored, record]) => [stepName(stored), record])),
  };
}
