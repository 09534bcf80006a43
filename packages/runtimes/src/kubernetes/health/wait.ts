import { type Address, type Cluster, type KubeObject, POD_TYPE, pause, unlessForbidden } from "@fairlead/kube";
import { type ApplyContext, fail, type Masker, valueAt } from "@fairlead/model";
import type { Item } from "../item.ts";
import { removesItself } from "../kinds.ts";
import { OWNER_LABEL } from "../labels.ts";
import { currentTroubles, diagnose } from "./diagnose.ts";
import { type Judge, Judges } from "./judge.ts";
import { configurationUsedBy, type Trouble } from "./pods.ts";
import { failed, type Health, progressing, READY, runsPods } from "./rules.ts";
import { Watcher } from "./watcher.ts";

const POD_CHECK_MS = 1_000;

function crashesOn({ pod, logs }: Trouble, changed: KubeObject[]): boolean {
  const isUsed = ({ kind, metadata: { name, namespace } }: KubeObject): boolean =>
    (kind === "Secret" || kind === "ConfigMap") &&
    namespace === pod.metadata.namespace &&
    configurationUsedBy(pod, kind).includes(name);
  return logs === "previous" && changed.some(isUsed);
}

/** Differs once the container has been started again. */
function runOf({ pod, container = "" }: Trouble): string {
  const restarts = ["initContainerStatuses", "containerStatuses"].map((list) =>
    valueAt(pod, ["status", list, { key: { name: container } }, "restartCount"]),
  );
  return `${pod.metadata.uid} ${container} ${restarts}`;
}

/** Waits, by watch, for one step's objects. */
export class Waiter {
  readonly #cluster: Cluster;
  readonly #masker: Masker;
  readonly #context: ApplyContext;
  readonly #selector: string;
  readonly #watcher: Watcher;
  readonly #judges: Judges;

  constructor(cluster: Cluster, owner: string, masker: Masker, context: ApplyContext) {
    this.#cluster = cluster;
    this.#masker = masker;
    this.#context = context;
    this.#selector = `${OWNER_LABEL}=${owner}`;
    this.#watcher = new Watcher(cluster);
    this.#judges = new Judges(cluster, context.signal);
  }

  close(): void {
    this.#watcher.close();
  }

  async judgeNow(item: Item, address: Address, object: KubeObject): Promise<Health> {
    return (await this.#judges.for(item, address))?.(object) ?? READY;
  }

  /**
   * Resolves once the object is healthy, and throws the reason if it fails or `deadline` passes.
   * `changed` are the objects that the release writes.
   */
  async untilHealthy(
    item: Item,
    address: Address,
    deadline: number,
    written?: KubeObject,
    changed: KubeObject[] = [],
  ): Promise<void> {
    const judge = await this.#judges.for(item, address);
    if (!judge || (written && judge(written).state === "ready")) return;
    const ended = new AbortController();
    const signal = AbortSignal.any([this.#context.signal, ended.signal]);
    const latest: Latest = { object: written, health: progressing("it has not been seen yet") };
    const timeUp = pause(Math.max(0, deadline - performance.now()), signal).then(() => undefined);
    const verdict = await Promise.race([
      this.#watch(item, address, judge, latest, signal),
      this.#watchPods(item, latest, changed, signal),
      timeUp,
    ]).finally(() => ended.abort());
    if (verdict?.state === "ready") return;

    const details = latest.object ? await diagnose(latest.object, this.#cluster, this.#masker) : [];
    const headline = verdict
      ? `failed: ${verdict.message}`
      : `was not ready within the timeout: ${latest.health.message}`;
    fail(verdict ? "unhealthy" : "timeout", [`${item.id} ${headline}.`, ...details].join("\n"), item.resource);
  }

  #watch(item: Item, address: Address, judge: Judge, latest: Latest, signal: AbortSignal): Promise<Health> {
    const written = latest.object?.metadata;
    return new Promise((resolve, reject) => {
      const listener = (object: KubeObject | undefined): void => {
        if (signal.aborted) return;
        const behind =
          written &&
          object &&
          (object.metadata.uid !== written.uid || (object.metadata.generation ?? 0) < (written.generation ?? 0));
        if (behind) return;
        if (object) this.#context.saw?.(object, false);
        const gone = removesItself(item.object) && !written ? READY : progressing("it is not in the cluster");
        const health = object ? judge(object) : gone;
        if (health.message !== latest.health.message)
          this.#context.emit({ type: "health", health: { id: item.id, ...health } });
        Object.assign(latest, { health, object: object ?? latest.object });
        if (health.state !== "progressing") resolve(health);
      };
      this.#watcher.listen(address, this.#selector, listener).catch(reject);
    });
  }

  /** Starts the watch, so that an object written next cannot come and go unseen. */
  async prepare(address: Address): Promise<void> {
    await this.#watcher.objects(address, this.#selector);
  }

  /** Resolves only with a failure. Pods are not even listed for a workload that is ready within a second. */
  async #watchPods({ object }: Item, latest: Latest, changed: KubeObject[], signal: AbortSignal): Promise<Health> {
    const inquiry = { cluster: this.#cluster, masker: this.#masker, signal };
    const address = { type: POD_TYPE, namespace: object.metadata.namespace };
    let troubledSince: number | undefined;
    let awaitingRestart: Set<string> | undefined;
    while (runsPods(object)) {
      await pause(POD_CHECK_MS, signal);
      const pods = await this.#watcher.objects(address).catch(unlessForbidden(undefined));
      if (!pods) break;
      const troubles = latest.object ? currentTroubles(latest.object, pods.values(), inquiry, true) : undefined;
      const found = (await troubles?.catch(unlessForbidden([]))) ?? [];
      // A Pod that crashed on its old configuration reads the new one only when it next starts.
      const stays = (one: Trouble): boolean => !changed.includes(object) && crashesOn(one, changed);
      if (troubles) awaitingRestart ??= new Set(found.filter(stays).map(runOf));
      const trouble = found.find((one) => !awaitingRestart?.has(runOf(one)));
      troubledSince = trouble && (troubledSince ?? performance.now());
      if (troubledSince && performance.now() - troubledSince >= (trouble?.graceMs ?? 0))
        return failed("a Pod cannot run");
    }
    return new Promise(() => {});
  }
}

interface Latest {
  object?: KubeObject;
  health: Health;
}
