import { type Address, ApiError, isConflict, isNotFound, type KubeObject } from "@fairlead/kube";
import { type ApplyContext, FairleadError, fail, problemsOf, valueAt, withValue } from "@fairlead/model";
import type { Waiter } from "../health/wait.ts";
import { runsToEnd } from "../hook.ts";
import { type Item, ownedBy, recordOf } from "../item.ts";
import { dataLostWith, hasKeepPolicy, removesItself } from "../kinds.ts";
import { HOOK_RUN_ANNOTATION } from "../labels.ts";
import { adoptedFrom } from "../plan/adoption.ts";
import { generatedValuesOf } from "../plan/generated.ts";
import type { HookRun } from "../plan/hooks.ts";
import type { Survey } from "../plan/survey.ts";
import { immutableFields, isMalformed, problemsAbout } from "../refusal.ts";
import { deleteExactly, servedAddress, untilGone } from "./patience.ts";
import { whileSettling } from "./write.ts";

export interface HookHost {
  survey: Survey;
  context: ApplyContext;
  waiter: Waiter;
  /** Absent: hooks are started but not awaited. */
  deadline?: number;
  /** Writes the hook's namespace and CRD, if this release brings them. */
  prepare(item: Item): Promise<void>;
}

interface Started {
  item: Item;
  address: Address;
  object: KubeObject;
}

const TTL = ["spec", "ttlSecondsAfterFinished"];

/** A hook is never a reason to lose data. */
function isDisposable(object: KubeObject): boolean {
  return !dataLostWith(object) && !hasKeepPolicy(object);
}

async function bodyOf(item: Item, token: string, survey: Survey, live: KubeObject | undefined): Promise<KubeObject> {
  // A generated password in a hook keeps its value, like any other.
  const { object, kept } = live ? await generatedValuesOf(item, live, true, survey) : { ...item, kept: [] };
  const body = kept.reduce((rest, path) => withValue(rest, path, valueAt(live, path) ?? valueAt(rest, path)), object);
  // A Job that removed itself before its end was on record would be run again after a kill.
  const lasting = removesItself(body) ? withValue(body, TTL, undefined) : body;
  return withValue(ownedBy(survey.owner, lasting), ["metadata", "annotations", HOOK_RUN_ANNOTATION], token);
}

async function start(item: Item, token: string, host: HookHost): Promise<Started> {
  const { survey, context, waiter } = host;
  const { cluster } = survey;
  const { fence, signal } = context;
  await host.prepare(item);
  const address = await servedAddress(cluster, item.object, context);
  const runs = runsToEnd(item.object);
  const [live] = await Promise.all([
    cluster.get(address, { signal }),
    runs && host.deadline && waiter.prepare(address),
  ]);
  const send = async (existing?: KubeObject): Promise<Started> => {
    const body = await bodyOf(item, token, survey, existing);
    return {
      item,
      address,
      object: await whileSettling(() => cluster.apply(address, body, { force: true, fence, signal }), signal),
    };
  };
  if (!live) return send();

  await adoptedFrom(item, live, survey);
  if (!live.metadata.deletionTimestamp) {
    const rejoins = live.metadata.annotations?.[HOOK_RUN_ANNOTATION] === token;
    if (rejoins && (await waiter.judgeNow(item, address, live)).state !== "failed")
      return { item, address, object: live };
    try {
      if (!runs) return await send(live);
    } catch (error) {
      if (!isMalformed(error) || immutableFields(error).length === 0 || !isDisposable(live)) throw error;
    }
    await deleteExactly(cluster, address, live, context);
  }
  await untilGone(cluster, address, live, context);
  return send();
}

async function giveTtl({ item, address, object }: Started, { survey, context }: HookHost): Promise<void> {
  const patch = {
    metadata: { uid: object.metadata.uid },
    spec: { ttlSecondsAfterFinished: valueAt(item.object, TTL) },
  };
  const { fence, signal } = context;
  await survey.cluster.patch(address, "merge", patch, { fence, signal }).catch((error) => {
    if (!isNotFound(error) && !isConflict(error)) throw error;
  });
}

/** A hook that nobody waited for may still be at work, so it is not deleted. */
async function cleanUp(started: Started[], wanted: (item: Item) => boolean, host: HookHost): Promise<void> {
  for (const hook of started.toReversed()) {
    const { item, address, object } = hook;
    if (host.deadline && wanted(item) && isDisposable(object)) {
      await deleteExactly(host.survey.cluster, address, object, host.context);
    } else if (removesItself(item.object)) await giveTtl(hook, host);
  }
}

/** The objects that still stand from one run of these hooks. */
async function leftBy(token: string, items: Item[], { survey, context }: HookHost): Promise<Started[]> {
  const found = items.map(async (item): Promise<Started[]> => {
    const address = await servedAddress(survey.cluster, item.object, context);
    const object = await survey.cluster.get(address, { signal: context.signal });
    return object?.metadata.annotations?.[HOOK_RUN_ANNOTATION] === token ? [{ item, address, object }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** A failure to see a hook is no failure of the hook, so it is neither cleaned up nor run again. */
function failIfUnseen(error: unknown, item: Item, started: boolean): void {
  const [cause] = problemsOf(error);
  if (cause?.code !== "cluster-unreachable" && !(started && error instanceof ApiError)) return;
  const message = `The hook ${item.id} could not be followed, and the next run rejoins it. ${cause?.message}`;
  fail("hook-unseen", message, item.resource);
}

/** Runs one phase's hooks in turn. The first that fails ends it. */
export async function runHooks({ step, phase, token, hooks, finished }: HookRun, host: HookHost): Promise<void> {
  const { context, waiter, deadline } = host;
  const asks =
    (policy: string) =>
    (item: Item): boolean =>
      item.hook?.deleteWhen.includes(policy) === true;
  await context.fence.confirm();
  if (finished) return cleanUp(await leftBy(token, finished, host), asks("hook-succeeded"), host);
  const started: Started[] = [];
  for (const { item, change } of hooks) {
    let hook: Started | undefined;
    try {
      hook = await start(item, token, host);
      if (deadline) await waiter.untilHealthy(item, hook.address, deadline, hook.object);
    } catch (error) {
      context.signal.throwIfAborted();
      failIfUnseen(error, item, hook !== undefined);
      const problems = problemsAbout(error, item.resource);
      await cleanUp(hook ? [hook] : [], asks("hook-failed"), host);
      await cleanUp(started, asks("hook-succeeded"), host);
      throw new FairleadError(
        problems.map((cause) => ({ ...cause, message: `${cause.message}\nIt is a ${phase} hook.` })),
      );
    }
    started.push(hook);
    context.done(change);
  }
  for (const { item } of hooks) context.record(recordOf(item, { hash: item.hash }));
  // Stored before the evidence goes, or a kill in between would run the hooks again.
  await context.hooksDone(step, token);
  // After its step is deleted, nothing would ever remove a hook.
  await cleanUp(started, phase.endsWith("-delete") ? () => true : asks("hook-succeeded"), host);
}
