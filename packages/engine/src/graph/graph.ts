import {
  type Graph,
  type GraphResource,
  type GraphStatus,
  groupBy,
  type Link,
  locatedId,
  locatedIdentity,
  type PlannedChange,
  parseId,
  type ResourceHealth,
  type ResourceRecord,
  type Spec,
} from "@fairlead/model";
import { validate } from "../inspect.ts";
import type { Job, Settings } from "../job.ts";
import { orderedByOutputs } from "../outputs/order.ts";
import { linksOf, type Node } from "./links.ts";
import { podLabelsOf } from "./mentions.ts";

/** What the last release made, and how it is now. */
export interface Standing {
  records: ResourceRecord[];
  health: ResourceHealth[];
}

const STATUSES: Record<ResourceHealth["state"], GraphStatus> = {
  ready: "Apply succeeded | Reconciled",
  progressing: "Apply succeeded",
  failed: "Apply succeeded | Reconcile failed",
};
const MAX_DRAWN_LINKS = 24;

export async function standingOf(job: Job, settings: Settings): Promise<Standing> {
  const [{ health = [] }, { ledger }] = await Promise.all([validate(job, settings), job.history]);
  return { health, records: ledger.resources };
}

function statusOf(record: ResourceRecord | undefined, health: ResourceHealth | undefined): GraphStatus {
  if (!record || !health) return "";
  const unwritten = record.type === "Kubernetes" ? record.fingerprint === undefined : record.type === "Terraform";
  return unwritten && health.state !== "ready" ? "Apply failed" : STATUSES[health.state];
}

/** Throws if outputs and `dependsOn` make a cycle. */
export function graphOf(spec: Spec, { records, health }: Standing = { records: [], health: [] }): Graph["Resources"] {
  orderedByOutputs(spec);
  const recorded = new Map(records.map((record) => [locatedIdentity(record), record]));
  const healths = new Map(health.map((entry) => [locatedIdentity(entry), entry]));
  const instances = records
    .filter(({ type, step }) => type === "Terraform" && spec.steps.some(({ name }) => name === step))
    .map(
      ({ id, step }): Node => ({
        id,
        step,
        attributes: {},
        dependsOn: healths.get(locatedIdentity({ id }))?.dependsOn,
      }),
    );
  const nodes = new Map([...instances, ...spec.resources].map((node): [string, Node] => [locatedId(node), node]));
  const links = linksOf([...nodes.values()], spec.steps);
  const [needs, neededBy] = [groupBy(links, ([from]) => from), groupBy(links, ([, to]) => to)];
  const dependenciesOf = (id: string): string[] => (needs.get(id) ?? []).map(([, to]) => to).sort();

  const workloads = new Set([...nodes].filter(([, { attributes }]) => podLabelsOf(attributes)).map(([id]) => id));
  const reached = new Set(workloads);
  for (const id of reached) for (const next of dependenciesOf(id)) reached.add(next);

  const graph: Graph["Resources"] = { WorkloadResources: {}, DependencyResources: {}, OtherResources: {} };
  for (const ID of [...new Set([...nodes.keys(), ...needs.keys()])].sort()) {
    const node = nodes.get(ID) ?? { id: ID };
    const { kind, name } = parseId(node.id);
    const now = healths.get(locatedIdentity(node));
    const resource: GraphResource = {
      ...{ ID, Type: kind, Name: name, CloudResourceID: now?.cloudId ?? "" },
      Status: statusOf(recorded.get(locatedIdentity(node)), now),
      Dependents: (neededBy.get(ID) ?? []).map(([from]) => from).sort(),
      Dependencies: dependenciesOf(ID),
    };
    graph[workloads.has(ID) ? "WorkloadResources" : reached.has(ID) ? "DependencyResources" : "OtherResources"][ID] =
      resource;
  }
  return graph;
}

/** How changed resources depend on each other. Empty when that is too much to draw. */
export function linksAmong(changes: PlannedChange[], spec: Spec): Link[] {
  const rendered = new Map(spec.resources.map((resource) => [locatedId(resource), resource]));
  const changed = changes.flatMap(({ id, step, context, action, dependsOn }): Node[] =>
    action === "delete" || action === "orphan"
      ? []
      : [rendered.get(locatedId({ id, context })) ?? { id, step, context, dependsOn, attributes: {} }],
  );
  const configurations = spec.resources.filter(
    (resource) =>
      resource.type === "Terraform" &&
      !changed.includes(resource) &&
      changed.some(({ step }) => step === resource.step),
  );
  // Nearly everything needs its namespace, which would only crowd the picture.
  const links = linksOf([...changed, ...configurations], spec.steps).filter(
    ([, to]) => parseId(to).kind !== "Namespace",
  );
  return links.length <= MAX_DRAWN_LINKS ? links : [];
}
