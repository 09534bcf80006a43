import { type Lane, memo, type PlanInput, type Runtime, type RuntimePlan, type Spec } from "@fairlead/model";
import { locate, mergePlans } from "./merge.ts";
import { type ClusterOf, claimsOf, distinctLanes, followSpec, laneKey, ledgerIn, specIn, specWhere } from "./split.ts";

/** How one target reaches its lanes. */
export interface Lanes {
  /** Called once for each lane that the target has or had. It must be cheap: see `Runtime`. */
  runtimeOf(lane: Lane): Runtime;
  clusterOf: ClusterOf;
}

function inputFor(lane: Lane, input: PlanInput, clusterOf: ClusterOf): PlanInput {
  const { target, spec, ledger } = input;
  const nearby = (other: Lane): boolean =>
    laneKey(other) === laneKey(lane) || (clusterOf(lane) !== undefined && clusterOf(other) === clusterOf(lane));
  // An earlier spec may name a context that the kubeconfig no longer has.
  const present = new Set(distinctLanes([...spec.steps, ...ledger.resources]).map(laneKey));
  const wasNearby = (other: Lane): boolean =>
    (other.context === undefined || present.has(laneKey(other))) && nearby(other);
  const siblings = specWhere(spec, (other) => laneKey(other) !== laneKey(lane) && nearby(other));
  const withheld = (input.withheld ?? []).filter(nearby);
  const neighbours = input.neighbours.in(lane.context);
  return {
    ...input,
    spec: specIn(lane, spec),
    withheld,
    ledger: ledgerIn(lane, ledger),
    pastSpecs: async () => (await input.pastSpecs()).map((past) => specWhere(past, wasNearby)),
    neighbours: {
      ...neighbours,
      upstream: [
        ...neighbours.upstream,
        { target, spec: { ...siblings, resources: [...siblings.resources, ...withheld] } },
      ],
    },
  };
}

/** The runtime of a whole target. It gives each lane its own steps and records, and joins what they plan. */
export function laneRuntime(lanes: Lanes): Runtime {
  const runtimes = new Map<string, Runtime>();
  const runtimeOf = (lane: Lane): Runtime => memo(runtimes, laneKey(lane), () => lanes.runtimeOf(lane));
  const { clusterOf } = lanes;
  const lanesOf = ({ spec, ledger }: PlanInput): Lane[] =>
    distinctLanes([...spec.steps, ...ledger.resources, ...Object.values(ledger.steps)]);

  return {
    async prepare(target, spec, signal) {
      await Promise.all(
        distinctLanes(spec.steps).map((lane) => runtimeOf(lane).prepare?.(target, specIn(lane, spec), signal)),
      );
    },

    async plan(given): Promise<RuntimePlan> {
      if (lanesOf(given).every(({ type, context }) => !type && context === undefined)) return runtimeOf({}).plan(given);
      const input = { ...given, ledger: followSpec(given.ledger, given.spec, clusterOf) };
      const plans = lanesOf(input).map(async (lane) => ({
        lane,
        plan: await runtimeOf(lane).plan(inputFor(lane, input, clusterOf)),
      }));
      // No lane may still be at work when a failure ends the run.
      await Promise.allSettled(plans);
      return mergePlans(await Promise.all(plans), input, clusterOf);
    },

    async outputsOf(step, input) {
      const lane: Lane = { type: "Terraform" };
      return runtimeOf(lane).outputsOf?.(step, { ...input, ledger: ledgerIn(lane, input.ledger) });
    },

    compare(before, after) {
      // With no kubeconfig to ask, each context counts as a cluster of its own.
      const claimOf = claimsOf(after, ({ context }) => context ?? "");
      const earlier = (lane: Lane): Spec => ({
        ...before,
        resources: before.resources.filter(
          (resource) => laneKey(claimOf(resource.id, resource) ?? resource) === laneKey(lane),
        ),
      });
      return distinctLanes([...after.steps, ...before.steps]).flatMap((lane) =>
        locate(runtimeOf(lane).compare(earlier(lane), specIn(lane, after)), lane),
      );
    },

    async health(spec, ...rest) {
      const reports = distinctLanes(spec.steps).map(async (lane) =>
        locate(await runtimeOf(lane).health(specIn(lane, spec), ...rest), lane),
      );
      return (await Promise.all(reports)).flat();
    },

    async steer(spec, steering) {
      const steered = distinctLanes(spec.steps).map(
        (lane) => runtimeOf(lane).steer?.(specIn(lane, spec), steering) ?? [],
      );
      await Promise.allSettled(steered);
      return (await Promise.all(steered)).flat();
    },

    learnSecrets: (resource, masker) => runtimeOf({ type: resource.type }).learnSecrets(resource, masker),
  };
}
