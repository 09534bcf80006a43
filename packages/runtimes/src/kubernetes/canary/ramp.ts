import { type KubeObject, POD_TYPE, pause, unlessForbidden } from "@fairlead/kube";
import {
  type ApplyContext,
  type AppRelease,
  type CanaryStrategy,
  FairleadError,
  fail,
  formatId,
  parseDuration,
  problem,
  ROLE_LABEL,
  valueAt,
} from "@fairlead/model";
import { currentTroubles } from "../health/diagnose.ts";
import { mayBelongTo } from "../health/pods.ts";
import { Waiter } from "../health/wait.ts";
import { type Item, refOf } from "../item.ts";
import { listAt } from "../visible.ts";
import { fleetOf, type LiveApp, type Sighting } from "./app.ts";
import { allot, canaryPods, stepsOf } from "./arithmetic.ts";
import { runQueries } from "./queries.ts";
import type { RampState } from "./state.ts";
import { statusOf } from "./status.ts";
import { reject } from "./unwind.ts";

const TICK_MS = 500;
/** A drain may evict a Pod, and a scrape may be late. Past this many in one step, it is the release's fault. */
const MAX_SETBACKS = 3;
/** The failures that say something of the release. After any other, the ramp stays where it is for the next run. */
const VERDICTS = ["unhealthy", "timeout", "canary-failed", "canary-aborted"];

export interface RampInput {
  app: LiveApp;
  item: Item;
  strategy: CanaryStrategy;
  authorization?: string;
  owner: string;
  context: ApplyContext;
}

/** Moves traffic to the canary, from wherever the stored state says it is. */
export class Ramp {
  readonly #input: RampInput;
  readonly #app: LiveApp;
  #announced = "";

  constructor(input: RampInput) {
    this.#input = input;
    this.#app = input.app;
  }

  get #state(): RampState {
    return this.#app.state.ramp as RampState;
  }

  /** Resolves once the release has passed. If it fails, traffic is restored before the reason is thrown. */
  async run(): Promise<void> {
    const { strategy, context, item } = this.#input;
    const { step, method, previousBuild } = this.#state;
    try {
      if (this.#state.state === "failed") this.#fail("canary-failed", "It failed in an earlier run.");
      const steps = stepsOf(strategy.step, method);
      // A step that was reached may not have been checked.
      for (const weight of [step, ...steps.filter((later) => later > step)]) if (weight > 0) await this.#pass(weight);
      // The answer settles a race with an abort: either it is seen here, or its sender sees that it came too late.
      if ((await this.#app.update({ state: "releasing" })) === "abort") this.#aborted();
    } catch (error) {
      if (!(error instanceof FairleadError) || !VERDICTS.includes(error.problems[0]?.code ?? "")) throw error;
      const podErrors = await this.#podErrors();
      await reject(this.#app, context.restartClock(), podErrors).catch((cause) => {
        throw cause instanceof FairleadError && !context.signal.aborted
          ? new FairleadError([...error.problems, ...cause.problems])
          : cause;
      });
      const outcome = `${item.id} serves ${previousBuild} again, and the new release is marked bad.`;
      const remedy = "Change its image or config, or run `fairlead resume` to allow another attempt.";
      throw new FairleadError([...error.problems, problem("release-bad", `${outcome} ${remedy}`, item.resource)]);
    }
  }

  /** Brings the canary to a step, and returns once it has held there for an interval and may go on. */
  async #pass(step: number): Promise<void> {
    const { strategy, authorization, context } = this.#input;
    let calm: { since: number; restarts: number; pods: number } | undefined;
    let pausedUntil: number | undefined;
    let setbacks = 0;
    for (; ; await pause(TICK_MS, context.signal)) {
      const seen = await this.#app.look();
      if (seen.request === "abort") this.#aborted();
      const paused = seen.request === "pause";
      const aim = paused ? this.#state.step : step;
      const needed = canaryPods(aim, fleetOf(this.#state, seen));
      if (seen.canary.available < needed) {
        if (calm && seen.canary.available < calm.pods && ++setbacks >= MAX_SETBACKS)
          this.#fail("canary-failed", "Its Pods keep becoming unready.");
        calm = undefined;
        await this.#shift(this.#state.step, seen);
        await this.#grow(Math.max(needed, seen.canary.wanted));
        continue;
      }
      if (aim !== this.#state.step) calm = undefined;
      await this.#shift(aim, seen);
      if (seen.request === "promote") return;
      pausedUntil = paused ? (pausedUntil ?? context.restartClock()) : undefined;
      if (pausedUntil && performance.now() > pausedUntil) this.#stillPaused();
      calm ??= { since: performance.now(), restarts: await this.#restarts(), pods: needed };
      if (aim === 0 || performance.now() - calm.since < parseDuration(strategy.interval)) continue;

      if ((await this.#restarts()) > calm.restarts) this.#fail("canary-failed", "One of its containers restarted.");
      const objection = await runQueries(strategy, authorization, context.signal);
      if (!objection && !paused) return;
      setbacks = objection ? setbacks + 1 : 0;
      if (objection && (objection.verdict === "failed" || setbacks >= MAX_SETBACKS))
        this.#fail("canary-failed", objection.message);
      calm = undefined;
    }
  }

  /** Gives the canary as much of a step's traffic as its Pods can take now. */
  async #shift(step: number, seen: Sighting): Promise<void> {
    const ramp = this.#state;
    const { active, weight } = allot(step, seen.canary.available, fleetOf(ramp, seen));
    if (ramp.method === "weights") await this.#app.route(ramp, weight);
    if (ramp.method === "swap" && active !== seen.active.wanted) await this.#app.scale(this.#app.active, active);
    if (step !== ramp.step || weight !== ramp.weight) await this.#app.update({ step, weight });
    const staying = { ...seen.active, wanted: active, available: Math.min(active, seen.active.available) };
    const canary = statusOf(this.#app, this.#state, { ...seen, active: staying });
    // Progress shows no more than this, so any other difference would repeat a line.
    const { state, trafficPercentage, numAvailable, numDesired } = canary.next;
    const text = String([canary.paused ?? state, trafficPercentage, numAvailable, numDesired]);
    if (text !== this.#announced) this.#input.context.emit({ type: "canary", canary });
    this.#announced = text;
  }

  /** Returns once the Pods are ready, or as soon as an abort is asked for. */
  async #grow(replicas: number): Promise<void> {
    const { item, owner, context } = this.#input;
    const { cluster, masker } = this.#app.access;
    const written = await this.#app.scale(this.#app.canary, replicas);
    const ended = new AbortController();
    const signal = AbortSignal.any([context.signal, ended.signal]);
    const waiter = new Waiter(cluster, owner, masker, { ...context, signal });
    const canary = { ...item, id: formatId(refOf(written)), object: written };
    const heed = async (): Promise<void> => {
      for (;;) {
        await pause(TICK_MS, signal);
        const seen = await this.#app.look();
        signal.throwIfAborted();
        if (seen.request === "abort") return;
        await this.#shift(this.#state.step, seen);
      }
    };
    const waits = [waiter.untilHealthy(canary, this.#app.canary, context.restartClock(), written), heed()];
    try {
      await Promise.race(waits);
    } finally {
      ended.abort();
      waiter.close();
      await Promise.allSettled(waits);
    }
  }

  async #pods(): Promise<{ workload?: KubeObject; pods: KubeObject[] }> {
    const { cluster, signal } = this.#app.access;
    const workload = await this.#app.get(this.#app.canary);
    const labelSelector = `${ROLE_LABEL}=target`;
    const listing = cluster.list({ type: POD_TYPE, namespace: this.#app.canary.namespace }, { labelSelector, signal });
    const { items = [] } = (await listing.catch(unlessForbidden(undefined))) ?? {};
    return { workload, pods: items.filter((pod) => workload && mayBelongTo(pod, workload)) };
  }

  async #restarts(): Promise<number> {
    const statuses = (await this.#pods()).pods.flatMap((pod) => listAt(pod, ["status", "containerStatuses"]));
    return statuses.reduce((sum, { restartCount }) => sum + Number(restartCount ?? 0), 0);
  }

  async #podErrors(): Promise<AppRelease["podErrors"]> {
    const { workload, pods } = await this.#pods();
    const troubles = workload && currentTroubles(workload, pods, this.#app.access, false);
    return ((await troubles?.catch(unlessForbidden([]))) ?? []).map(({ pod, container, description }) => {
      const status = listAt(pod, ["status", "containerStatuses"]).find(({ name }) => name === container);
      const reason =
        valueAt(status, ["state", "waiting", "reason"]) ?? valueAt(status, ["state", "terminated", "reason"]);
      return { pod: pod.metadata.name, reason: String(reason ?? "NotReady"), message: description };
    });
  }

  #fail(code: string, why: string): never {
    const { id, resource } = this.#input.item;
    return fail(code, `The canary of ${id} was stopped at its step of ${this.#state.step}%. ${why}`, resource);
  }

  #aborted(): never {
    return this.#fail("canary-aborted", "It was aborted.");
  }

  #stillPaused(): never {
    const remedy = "Run `fairlead promote` or `fairlead abort`, or `fairlead resume` and apply again.";
    return this.#fail("canary-paused", `It is paused, and stays as it is. ${remedy}`);
  }
}
