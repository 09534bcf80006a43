import type { Address, KubeObject } from "@fairlead/kube";
import {
  type ApplyContext,
  formatId,
  groupBy,
  groupKind,
  identityOf,
  memo,
  type PlannedChange,
  problem,
  type Step,
} from "@fairlead/model";
import { Waiter } from "../health/wait.ts";
import { type Item, recordOf } from "../item.ts";
import { CRD, FOUNDATION_TIER, NAMESPACE, removesItself, tierOf } from "../kinds.ts";
import type { Outcome } from "../plan/outcome.ts";
import type { Removal } from "../plan/removals.ts";
import type { StepPlan } from "../plan/steps.ts";
import type { Survey } from "../plan/survey.ts";
import { problemsAbout } from "../refusal.ts";
import { type HookHost, runHooks } from "./hooks.ts";
import { userFinder } from "./in-use.ts";
import { neededDeadline, servedAddress } from "./patience.ts";
import { removeInOrder } from "./prune.ts";
import type { StepWriter, Strategy } from "./strategy.ts";
import { write } from "./write.ts";

/** Carries out one target's plan, and nothing that is not in it. */
export class Applier {
  readonly #survey: Survey;
  readonly #steps: Map<string, StepPlan>;
  readonly #removals: Removal[];
  readonly #strategies: Strategy[];
  /** Namespaces and CRDs to write, by identity. Whichever step needs one first writes it. */
  readonly #foundations: Map<string, Outcome>;
  /** Undefined for a write that failed, and was reported. */
  readonly #writes = new Map<Outcome, Promise<{ address: Address; answer: KubeObject } | undefined>>();

  constructor(
    survey: Survey,
    outcomes: Outcome[],
    steps: StepPlan[],
    removals: Removal[],
    strategies: Strategy[] = [],
  ) {
    this.#survey = survey;
    this.#steps = new Map(steps.map((step) => [step.name, step]));
    this.#removals = removals;
    this.#strategies = strategies;
    const foundations = outcomes.filter(({ item, change }) => change && tierOf(item.object) === FOUNDATION_TIER);
    this.#foundations = new Map(foundations.map((outcome) => [identityOf(outcome.item.id), outcome]));
  }

  /** False if a write failed. Throws if a hook or a wait did. */
  applyStep(step: Step, gate: boolean, context: ApplyContext): Promise<boolean> {
    const { outcomes, hookRuns, resumed } = this.#steps.get(step.name) as StepPlan;
    return this.#withHost(context, step.options.noWait ? undefined : context.deadline, async (host) => {
      const runPhase = async (side: string): Promise<void> => {
        for (const run of hookRuns) if (run.phase.startsWith(side)) await runHooks(run, host);
      };
      // The target's own namespace belongs to no step, and may hold none of the resources.
      const unowned = [...this.#foundations.values()].filter(({ record }) => !record);
      await runPhase("pre");
      if (!(await this.#writeStep(step, [...unowned, ...outcomes], host))) return false;
      await this.#awaitHealth(
        outcomes.filter(({ change }) => change || gate || resumed),
        host,
      );
      await runPhase("post");
      return true;
    });
  }

  prune(deletions: PlannedChange[], context: ApplyContext): Promise<void> {
    const { cluster, input } = this.#survey;
    const runs = [...this.#steps.values()]
      .sort((one, other) => other.record.depth - one.record.depth)
      .flatMap(({ hookRuns }) => hookRuns);
    const approved = new Set(deletions);
    const depthOf = (step: string): number => input.ledger.steps[step]?.depth ?? 0;
    const waiting = { ...context, deadline: input.spec.options?.noWait ? undefined : context.deadline };
    return this.#withHost(context, waiting.deadline, async (host) => {
      const planned = this.#removals.filter(({ change }) => change && approved.has(change));
      const removals = await this.#unused(planned, context);
      const last = (removal: Removal): boolean => groupKind(removal.live) === NAMESPACE;
      for (const run of runs) if (run.phase === "pre-delete") await runHooks(run, host);
      await removeInOrder(
        removals.filter((removal) => !last(removal)),
        depthOf,
        cluster,
        waiting,
      );
      // These hooks still need their namespace.
      for (const run of runs) if (run.phase === "post-delete") await runHooks(run, host);
      await removeInOrder(removals.filter(last), depthOf, cluster, waiting);
      const spent = [...this.#steps.values()].filter(({ removed }) => removed).flatMap(({ hooks }) => hooks);
      for (const { id } of spent) if (!this.#removals.some(({ record }) => record.id === id)) context.forget(id);
      for (const { item } of host.deadline ? [] : runs.flatMap(({ hooks }) => hooks)) {
        if (!spent.includes(item)) continue;
        context.record(recordOf(item));
        const message = `The hook ${item.id} was not waited for, so it stays until the next apply or destroy.`;
        context.warn(problem("hook-left", message, item.resource));
      }
    });
  }

  /** The others stay on record, so a later apply deletes them. */
  async #unused(removals: Removal[], context: ApplyContext): Promise<Removal[]> {
    const outcomes = [...this.#steps.values()].flatMap((step) => step.outcomes);
    const userOf = userFinder(outcomes, this.#survey, context.signal);
    const users = await Promise.all(removals.map(({ live }) => userOf(live)));
    for (const [index, { record }] of removals.entries()) {
      const message = `${record.id} stays until a later apply, since the Pod ${users[index]} still uses it.`;
      if (users[index]) context.warn(problem("still-used", message, record));
    }
    return removals.filter((_, index) => !users[index]);
  }

  async #withHost<T>(
    context: ApplyContext,
    deadline: number | undefined,
    use: (host: HookHost) => Promise<T>,
  ): Promise<T> {
    const survey = this.#survey;
    const waiter = new Waiter(survey.cluster, survey.owner, survey.input.masker, context);
    const host: HookHost = {
      survey,
      context,
      waiter,
      deadline,
      prepare: async (item) => void (await this.#prepare(item, host)),
    };
    try {
      return await use(host);
    } finally {
      waiter.close();
    }
  }

  async #writeStep({ name }: Step, outcomes: Outcome[], host: HookHost): Promise<boolean> {
    const strategy = this.#strategies.find(({ step }) => step === name);
    if (!strategy) return this.#writeInTiers(outcomes, host);
    const { context } = host;
    const renewed = (): HookHost => {
      context.deadline &&= context.restartClock();
      host.deadline &&= context.deadline;
      return host;
    };
    const writer: StepWriter = {
      write: (some) => this.#writeInTiers(some, renewed()),
      awaitHealth: (some, deadline) => this.#awaitHealth(some, { ...host, deadline }),
    };
    return strategy.apply(outcomes, writer, context).finally(renewed);
  }

  async #writeInTiers(outcomes: Outcome[], host: HookHost): Promise<boolean> {
    const tiers = groupBy(
      outcomes.filter(({ change }) => change),
      ({ item }) => tierOf(item.object),
    );
    let allWritten = true;
    for (const [, tier] of [...tiers].sort(([one], [other]) => one - other)) {
      const written = await Promise.all(tier.map((outcome) => this.#write(outcome, host)));
      host.context.signal.throwIfAborted();
      allWritten &&= written.every(Boolean);
    }
    return allWritten;
  }

  /** False if the item's namespace or CRD could not be written. */
  async #prepare({ object }: Item, host: HookHost): Promise<boolean> {
    const { namespace } = object.metadata;
    const namespaceId = namespace && formatId({ apiVersion: "v1", kind: NAMESPACE, name: namespace });
    const needed = [namespaceId, this.#survey.supplies.definitionOf(object)?.id].flatMap(
      (id) => (id && this.#foundations.get(identityOf(id))) || [],
    );
    return (await Promise.all(needed.map((outcome) => this.#write(outcome, host)))).every(Boolean);
  }

  #write(outcome: Outcome, host: HookHost): Promise<{ address: Address; answer: KubeObject } | undefined> {
    const { item, change } = outcome;
    const { context, waiter } = host;
    return memo(this.#writes, outcome, async () => {
      try {
        if (!(await this.#prepare(item, host))) return undefined;
        const address = await servedAddress(this.#survey.cluster, item.object, context);
        if (removesItself(item.object) && host.deadline) await waiter.prepare(address);
        const { answer, record } = await write(outcome, address, this.#survey, context);
        if (record) context.record(record);
        context.done(change as PlannedChange);
        if (groupKind(answer) === CRD) await waiter.untilHealthy(item, address, neededDeadline(context), answer);
        return { address, answer };
      } catch (error) {
        if (!context.signal.aborted) for (const cause of problemsAbout(error, item.resource)) context.failed(cause);
        return undefined;
      }
    });
  }

  async #awaitHealth(outcomes: Outcome[], { context, waiter, deadline }: HookHost): Promise<void> {
    if (deadline === undefined) return;
    const changed = [...this.#steps.values()].flatMap((step) =>
      step.outcomes.flatMap(({ item, change }) => (change ? item.object : [])),
    );
    const waits = outcomes.map(async (outcome) => {
      const written = await this.#writes.get(outcome);
      const address = written?.address ?? (await servedAddress(this.#survey.cluster, outcome.item.object, context));
      await waiter.untilHealthy(outcome.item, address, deadline, written?.answer, changed);
    });
    await Promise.all(waits);
  }
}
