import { type Address, type Cluster, type KubeObject, pause } from "@fairlead/kube";
import { type ApplyContext, fail, formatId } from "@fairlead/model";
import { refOf } from "../item.ts";

/** For waits that a write cannot do without, when the release otherwise waits for nothing. */
const NEEDED_WAIT_MS = 60_000;
const FIRST_PAUSE_MS = 25;
const LONGEST_PAUSE_MS = 1_000;

export function neededDeadline({ deadline }: ApplyContext): number {
  return deadline ?? performance.now() + NEEDED_WAIT_MS;
}

/** Tries until `attempt` gives something or the deadline passes. For what no watch can follow. */
export async function poll<T>(
  attempt: () => Promise<T | undefined>,
  deadline: number,
  signal: AbortSignal,
): Promise<T | undefined> {
  for (let waitMs = FIRST_PAUSE_MS; ; waitMs = Math.min(waitMs * 2, LONGEST_PAUSE_MS)) {
    const result = await attempt();
    if (result !== undefined || performance.now() >= deadline) return result;
    await pause(waitMs, signal);
  }
}

/** Whether the object went by the deadline. Another of the same name does not count. */
export async function goneBy(
  deadline: number,
  cluster: Cluster,
  address: Address,
  object: KubeObject,
  signal: AbortSignal,
): Promise<boolean> {
  const check = async (): Promise<true | undefined> =>
    (await cluster.get(address, { metadataOnly: true, signal }))?.metadata.uid === object.metadata.uid
      ? undefined
      : true;
  return (await poll(check, deadline, signal)) === true;
}

export async function untilGone(
  cluster: Cluster,
  address: Address,
  object: KubeObject,
  context: ApplyContext,
): Promise<void> {
  if (await goneBy(neededDeadline(context), cluster, address, object, context.signal)) return;
  const id = formatId(refOf(object));
  fail("timeout", `${id} was still being deleted at the timeout. Look at its finalizers, and run again.`, { id });
}

export async function deleteExactly(
  cluster: Cluster,
  address: Address,
  object: KubeObject,
  { fence, signal }: ApplyContext,
): Promise<void> {
  await cluster.delete(address, { uid: object.metadata.uid, fence, signal });
}

/** Where the object goes, once the server serves a kind that this release has just registered. */
export async function servedAddress(cluster: Cluster, object: KubeObject, context: ApplyContext): Promise<Address> {
  const { apiVersion, kind, namespace, name } = refOf(object);
  const resolve = async (): Promise<Address | undefined> => {
    const type = await cluster.resolve(apiVersion, kind);
    if (!type) cluster.refreshDiscovery();
    return type && { type, namespace, name };
  };
  const address = await poll(resolve, neededDeadline(context), context.signal);
  return (
    address ??
    fail("unknown-kind", `The cluster did not come to serve ${kind} in ${apiVersion}. Install its CRD first.`)
  );
}
