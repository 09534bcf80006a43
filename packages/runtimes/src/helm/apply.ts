import { hasStatus } from "@fairlead/kube";
import {
  type ApplyContext,
  FairleadError,
  fail,
  groupKind,
  identityOf,
  memo,
  problem,
  problemsOf,
  type Step,
} from "@fairlead/model";
import { deleteExactly, neededDeadline, poll, servedAddress, untilGone } from "../kubernetes/apply/patience.ts";
import { write } from "../kubernetes/apply/write.ts";
import { Waiter } from "../kubernetes/health/wait.ts";
import { type Item, ownedBy, recordOf } from "../kubernetes/item.ts";
import { CRD, JOB } from "../kubernetes/kinds.ts";
import { intentFor, saltOf } from "../kubernetes/plan/intent.ts";
import { type Outcome, provenRecord } from "../kubernetes/plan/outcome.ts";
import type { Survey } from "../kubernetes/plan/survey.ts";
import { namespaceObject } from "./foundations.ts";
import { cleanUpAfter, clearHooks, hooksOf } from "./hooks.ts";
import { type Found, holdsAll, readLive } from "./observe.ts";
import type { ReleasePlan } from "./plan-step.ts";
import type { Release } from "./release.ts";
import { storedHooks, type Undoing, withUndoHooks } from "./undo-hooks.ts";
import { afterHelm, beforeHelm, bodyOf, isAtRest, type Update } from "./update.ts";
import { runUndo, runUpgrade, type Upgrade } from "./upgrade.ts";
import { watchedOf, watchPods } from "./workloads.ts";

/** Carries out the `helmRelease` steps of one plan. Helm deletes nothing here: that is left to pruning. */
export class Applier {
  readonly #survey: Survey;
  readonly #plans: ReleasePlan[];
  readonly #foundations: Outcome[];
  readonly #laid = new Map<Outcome, Promise<void>>();

  constructor(survey: Survey, plans: ReleasePlan[], foundations: Outcome[]) {
    this.#survey = survey;
    this.#plans = plans;
    this.#foundations = foundations;
  }

  async applyStep(step: Step, gate: boolean, given: ApplyContext): Promise<boolean> {
    const survey = this.#survey;
    const plan = this.#plans.find(({ name }) => name === step.name) as ReleasePlan;
    const { skipAwait, waitForJobs, timeout } = plan.release.config.options;
    const ownDeadline = given.deadline && timeout ? performance.now() + timeout * 1000 : given.deadline;
    const context = { ...given, deadline: step.options.noWait ? undefined : ownDeadline };
    const deadline = skipAwait ? undefined : context.deadline;
    const waiter = new Waiter(survey.cluster, survey.owner, survey.input.masker, context);
    try {
      await Promise.all(
        this.#foundations.map((outcome) => memo(this.#laid, outcome, () => this.#lay(outcome, waiter, context))),
      );
      const written = plan.run && (await this.#upgrade(plan, deadline !== undefined, context));
      if (deadline === undefined) return true;
      // Helm knows nothing of `healthPolicy`, and Helm 3 nothing of custom resources.
      const awaited = plan.outcomes.filter(
        ({ item, change }) => (change || gate || plan.resumed) && (waitForJobs || groupKind(item.object) !== JOB),
      );
      await Promise.all(
        awaited.map(async ({ item }) => {
          const address = await servedAddress(survey.cluster, item.object, context);
          await waiter.untilHealthy(item, address, deadline, written?.get(item)?.live);
        }),
      );
      return true;
    } finally {
      waiter.close();
    }
  }

  async #lay({ item, live, change }: Outcome, waiter: Waiter, context: ApplyContext): Promise<void> {
    const address = await servedAddress(this.#survey.cluster, item.object, context);
    const { answer } = await write({ item, live, change }, address, this.#survey, context);
    if (change) context.done(change);
    if (groupKind(answer) !== CRD) return;
    // Watches go by the owner label, which it lacks.
    const isEstablished = async (): Promise<true | undefined> => {
      const now = await this.#survey.cluster.get(address, { signal: context.signal });
      return (now && (await waiter.judgeNow(item, address, now)).state === "ready") || undefined;
    };
    if (await poll(isEstablished, neededDeadline(context), context.signal)) return;
    fail("timeout", `${item.id} was not established within the timeout. Look at its status.`, item.resource);
  }

  /** Helm stores its record before any object, also where the chart or another step brings the namespace. */
  async #openNamespace(name: string, context: ApplyContext): Promise<void> {
    const { cluster, supplies } = this.#survey;
    if (!supplies.namespace(name)) return;
    const { fence, signal } = context;
    const address = await servedAddress(cluster, namespaceObject(name), context);
    if (await cluster.get(address, { metadataOnly: true, signal })) return;
    await cluster.create({ type: address.type }, namespaceObject(name), { fence, signal }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }

  /** Of the objects that Helm will find, from their live state now, since an autoscaler may have acted since the plan. */
  async #updatesOf(
    { outcomes, release, name, record }: ReleasePlan,
    context: ApplyContext,
  ): Promise<Map<Item, Update>> {
    const survey = this.#survey;
    const { fence, signal } = context;
    const staying = outcomes.filter(({ live, change }) => live && (!change || change.action === "update"));
    const found = await readLive(
      staying.map(({ item }) => item),
      survey,
      signal,
    );
    const stepChanged = survey.input.ledger.steps[name]?.digest !== record.digest;
    const updates = staying.map(async ({ item, intent: planned, prelude }): Promise<[Item, Update][]> => {
      const { address, live } = found.get(item) ?? {};
      if (!address || !live) return [];
      const intent = planned ?? (await intentFor(item, live, stepChanged, survey));
      const body = bodyOf(live, intent, await release.lastSent(item));
      return [
        [
          item,
          { item, live, intent, body, prelude, call: { cluster: survey.cluster, address, options: { fence, signal } } },
        ],
      ];
    });
    return new Map((await Promise.all(updates)).flat());
  }

  /** Helm undoes a failure by deleting all that the last revision lacked, also what was there before. */
  async #isAtomic({ release }: ReleasePlan, updates: Map<Item, Update>, context: ApplyContext): Promise<boolean> {
    if (!release.config.options.atomic) return false;
    const listed = await release.manifest();
    const adopted = [...updates.keys()].find(({ id }) => !listed.has(identityOf(id)));
    if (!adopted) return true;
    const message = `atomic is off for this run, since undoing it would delete ${adopted.id}, which was there before.`;
    context.warn(problem("atomic-off", message, release.storage));
    return false;
  }

  async #upgrade(plan: ReleasePlan, wait: boolean, context: ApplyContext): Promise<Found> {
    const survey = this.#survey;
    const { release, outcomes } = plan;
    const { storage } = release;
    const [planned, history, updates] = await Promise.all([
      release.history(),
      storage.history(context.signal),
      this.#updatesOf(plan, context),
      this.#openNamespace(release.config.namespace, context),
    ]);
    if (history.latest?.stored.metadata.uid !== planned.latest?.stored.metadata.uid) storage.failAsChanged();
    await storage.settle(history, context);
    const hooks = hooksOf(plan);
    const earlierHooks = await clearHooks(hooks, survey, context);
    const changed = outcomes.filter(({ change }) => change);
    await Promise.all(
      changed.map(async ({ item, live, change }) => {
        const update = updates.get(item);
        if (update) return beforeHelm(update, release);
        if (!live) return;
        const address = await servedAddress(survey.cluster, item.object, context);
        if (change?.action === "replace") await deleteExactly(survey.cluster, address, live, context);
        await untilGone(survey.cluster, address, live, context);
      }),
    );

    const bodies = outcomes.map(({ item }) => updates.get(item)?.body ?? ownedBy(survey.owner, item.object));
    const upgrade = { plan, bodies, wait, atomic: await this.#isAtomic(plan, updates, context) };
    const identities = new Set(outcomes.map(({ item }) => identityOf(item.id)));
    const undoing = await this.#undoingOf(upgrade);
    const awaited = wait || upgrade.atomic ? watchedOf(plan) : [];
    const workloads = awaited.map(({ item, change }) => ({ item, live: change && updates.get(item)?.live }));
    const watch = watchPods({ survey, timeout: undoing.timeout, workloads, hooks, earlierHooks }, context);
    // Helm undoes by itself a failure that it sees first.
    const unwatched = { ...undoing, hooks: undoing.hooks.filter(({ id }) => !hooks.some((hook) => hook.id === id)) };
    const signal = AbortSignal.any([context.signal, watch.failed]);
    const run = (): Promise<void> =>
      withUndoHooks(unwatched, { ...context, signal }, (own) => runUpgrade(upgrade, own)).catch(async (error) => {
        const stopped = signal.aborted && !context.fence.signal.aborted;
        watch.stop();
        if (stopped && context.signal.aborted) await this.#settleOwn(plan, context);
        else if (stopped) {
          if (watch.failedHook) await cleanUpAfter(watch.failedHook, earlierHooks, hooks, survey, context);
          await this.#undo(upgrade, undoing, context);
        }
        throw error;
      });
    try {
      const leaves = history.base && [...(await release.manifest()).keys()].some((one) => !identities.has(one));
      await (leaves && history.base
        ? storage.withTrimmed(history.base, (one) => identities.has(one), context, run)
        : run());
    } catch (error) {
      const troubles = watch.stop();
      if (context.signal.aborted) throw error;
      await this.#reportWritten(changed, updates, context);
      throw troubles.length > 0 ? new FairleadError([...new Set([...problemsOf(error), ...troubles])]) : error;
    }
    watch.stop();
    await Promise.all(
      changed.flatMap(({ item }) => updates.get(item) ?? []).map((update) => afterHelm(update, release)),
    );
    for (const { change, item } of plan.hookRuns.flatMap(({ hooks }) => hooks)) {
      context.record(recordOf(item, { hash: item.hash }));
      context.done(change);
    }
    if (plan.change) context.done(plan.change);
    // The chart or its crds/ may have brought new kinds.
    if ([...this.#foundations, ...outcomes].some(({ item, change }) => change && groupKind(item.object) === CRD))
      survey.cluster.refreshDiscovery();
    return this.#recordResults(changed, release, context);
  }

  /** `atomic` rolls back to the deployed revision, with its hooks, or with none uninstalls. */
  async #undoingOf({ plan: { release, run, hooks: own, name }, atomic }: Upgrade): Promise<Undoing> {
    const { storage, survey, config } = release;
    const undoing = { storage, survey, timeout: config.options.timeout };
    if (!atomic || !run?.withHooks) return { ...undoing, hooks: [] };
    const deployed = await release.deployed();
    const hooks = deployed
      ? await storedHooks(storage, deployed, "rollback", name)
      : own.filter(({ hook }) => hook?.phases.some((phase) => phase.endsWith("-delete")));
    return { ...undoing, hooks };
  }

  /** A Helm that we stopped leaves no revision pending. */
  async #settleOwn({ release: { storage } }: ReleasePlan, context: ApplyContext): Promise<void> {
    const history = await storage.history();
    if (history.latest?.byFairlead && storage.isOurs(history)) await storage.settle(history, context);
  }

  /**
   * Does what Helm would have done at its timeout. Helm could be asked to give up instead, but it would then clean
   * nothing up, and could run the failed revision's hooks once its rollback had made the Pods ready.
   */
  async #undo({ plan, atomic }: Upgrade, undoing: Undoing, context: ApplyContext): Promise<void> {
    const { storage, config } = plan.release;
    const [{ base, next }, history] = await Promise.all([plan.release.history(), storage.history()]);
    const { number = 0, status } = history.latest ?? {};
    const isUndone = number < next || (number > next && status === "deployed");
    if (isUndone || !storage.isOurs(history)) return;
    await storage.settle(history, context);
    if (base && config.options.cleanupOnFail) {
      const created = plan.outcomes.filter(({ change }) => change?.action === "create");
      const found = [...(await this.#readChanged(created, context)).values()];
      await Promise.all(found.map(({ address, live }) => deleteExactly(this.#survey.cluster, address, live, context)));
    }
    if (atomic) await withUndoHooks(undoing, context, (own) => runUndo(plan, own));
  }

  #readChanged(changed: Outcome[], { signal }: ApplyContext): Promise<Found> {
    const items = changed.map(({ item }) => item);
    return readLive(items, this.#survey, signal);
  }

  /** What a Helm that failed had got done. */
  async #reportWritten(changed: Outcome[], updates: Map<Item, Update>, context: ApplyContext): Promise<void> {
    const found = await this.#readChanged(changed, context);
    for (const { item, change } of changed) {
      if (change && holdsAll(found.get(item)?.live, updates.get(item)?.body ?? item.object)) context.done(change);
    }
  }

  /** Someone may have edited an object while Helm waited, so only one that a dry-run leaves alone may be skipped later. */
  async #recordResults(changed: Outcome[], release: Release, context: ApplyContext): Promise<Found> {
    const survey = this.#survey;
    const found = await this.#readChanged(changed, context);
    for (const { change } of changed) if (change) context.done(change);
    const records = changed.map(async ({ item, intent }) => {
      const { address, live } = found.get(item) ?? {};
      if (!address || !live) return recordOf(item, { hash: item.hash });
      const call = { cluster: survey.cluster, address, options: { dryRun: true, signal: context.signal } };
      const sent = intent ?? (await intentFor(item, live, false, survey));
      const volatile = sent.volatile || !(await isAtRest({ item, call, live, intent: sent }, release));
      const autoscaled = survey.supplies.autoscalerOf(item.object) !== undefined;
      const salt = saltOf(item, survey);
      return provenRecord(item, { salt, autoscaled, leftFields: true, volatile, live, answer: live });
    });
    for (const record of await Promise.all(records)) context.record(record);
    return found;
  }
}
