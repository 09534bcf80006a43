import { type ApiType, type Cluster, type KubeObject, POD_TYPE, SECRET_TYPE } from "@fairlead/kube";
import { FairleadError, type Masker } from "@fairlead/model";
import { learnSecretValues } from "../secrets.ts";
import { configurationUsedBy, isCurrent, mayBelongTo, type Trouble, troubleOf } from "./pods.ts";
import { runsPods } from "./rules.ts";

const EVENT_TYPE: ApiType = { apiVersion: "v1", kind: "Event", plural: "events", namespaced: true };
const SHOWN_EVENTS = 5;
const SHOWN_LOG_LINES = 20;
const BUDGET_MS = 5_000;

export interface Inquiry {
  cluster: Cluster;
  masker: Masker;
  signal: AbortSignal;
}

function troublesOf(workload: KubeObject, pods: KubeObject[]): Trouble[] {
  return pods.flatMap((pod) => (mayBelongTo(pod, workload) ? (troubleOf(pod) ?? []) : []));
}

/** The troubles of the workload's current revision, the most hopeless first. */
export async function currentTroubles(
  workload: KubeObject,
  pods: Iterable<KubeObject>,
  inquiry: Inquiry,
  fatalOnly: boolean,
): Promise<Trouble[]> {
  const troubles = troublesOf(workload, [...pods]).filter(({ graceMs }) => !fatalOnly || graceMs !== undefined);
  const current = await Promise.all(
    troubles.map(({ pod }) => isCurrent(pod, workload, inquiry.cluster, inquiry.signal)),
  );
  const urgency = ({ graceMs, logs }: Trouble): number => graceMs ?? (logs ? 1e6 : 1e7);
  return troubles.filter((_, index) => current[index]).sort((one, other) => urgency(one) - urgency(other));
}

/** A StatefulSet replaces a Pod only once it is ready, so a broken one holds up its own cure. */
function blockingTroubles(workload: KubeObject, pods: KubeObject[]): Trouble[] {
  if (workload.kind !== "StatefulSet") return [];
  return troublesOf(workload, pods).map((trouble) => {
    const { namespace, name } = trouble.pod.metadata;
    const remedy = `It is of an earlier revision, and holds the rollout up. Run: kubectl delete pod -n ${namespace} ${name}`;
    return { ...trouble, description: `${trouble.description}. ${remedy}` };
  });
}

async function warningEvents({ metadata }: KubeObject, { cluster, signal }: Inquiry): Promise<string[]> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning`;
  const { items } = await cluster.list({ type: EVENT_TYPE, namespace: metadata.namespace }, { fieldSelector, signal });
  return items.slice(-SHOWN_EVENTS).map(({ reason, message }) => `Event ${reason}: ${message}`);
}

/** Logs are shown only once every Secret that the Pod was given is known to the masker. */
async function lastLogLines({ pod, container, logs }: Trouble, { cluster, signal }: Inquiry): Promise<string[]> {
  if (!container || !logs) return [];
  const { namespace = "", name } = pod.metadata;
  const text = await cluster.logs(namespace, name, {
    container,
    previous: logs === "previous",
    tailLines: SHOWN_LOG_LINES,
    signal,
  });
  return text.trim()
    ? [
        "Last log lines:",
        ...text
          .trimEnd()
          .split("\n")
          .map((line) => `  ${line}`),
      ]
    : [];
}

export async function learnPodSecrets(pod: KubeObject, { cluster, masker, signal }: Inquiry): Promise<true> {
  const { namespace } = pod.metadata;
  const secrets = await Promise.all(
    configurationUsedBy(pod, "Secret").map((name) => cluster.get({ type: SECRET_TYPE, namespace, name }, { signal })),
  );
  for (const secret of secrets) if (secret) learnSecretValues(secret, masker);
  return true;
}

/** The failure is already established. What cannot be read in time is left out of its explanation. */
function orElse<T>(otherwise: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof FairleadError || (error as Error).name === "TimeoutError") return otherwise;
    throw error;
  };
}

/** Lines that say why an object is not healthy: its worst Pod's state, warning events, and the last log lines. */
export async function diagnose(object: KubeObject, cluster: Cluster, masker: Masker): Promise<string[]> {
  const inquiry: Inquiry = { cluster, masker, signal: AbortSignal.timeout(BUDGET_MS) };
  const findTroubles = async (): Promise<Trouble[]> => {
    const { items } = await cluster.list(
      { type: POD_TYPE, namespace: object.metadata.namespace },
      { signal: inquiry.signal },
    );
    return [...(await currentTroubles(object, items, inquiry, false)), ...blockingTroubles(object, items)];
  };
  const [trouble] = runsPods(object) ? await findTroubles().catch(orElse([])) : [];
  const events = await warningEvents(trouble?.pod ?? object, inquiry).catch(orElse([]));
  if (!trouble) return events;
  const safe = await learnPodSecrets(trouble.pod, inquiry).catch(orElse(false));
  const withheld = ["Its logs are withheld: the Secrets that it uses could not be read, so they cannot be masked."];
  const logs = safe ? await lastLogLines(trouble, inquiry).catch(orElse(["Its logs could not be read."])) : withheld;
  return [`Pod ${trouble.pod.metadata.name}: ${trouble.description}`, ...events, ...logs];
}
