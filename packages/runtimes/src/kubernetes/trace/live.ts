import type { Address, ApiType, Cluster, KubeObject } from "@fairlead/kube";
import {
  fail,
  formatId,
  groupOf,
  identityOf,
  type Masker,
  type ResourceHealth,
  type Spec,
  type Trace,
} from "@fairlead/model";
import { Judges } from "../health/judge.ts";
import { type Health, progressing, READY } from "../health/rules.ts";
import { itemOf, refOf } from "../item.ts";
import { childTypesOf, EVENTS, isCustom, sourcesOf } from "./children.ts";
import { Cycles, compileEnding } from "./cycles.ts";
import { servedTypes, typeNamed } from "./kind-names.ts";
import { identify, Recorder, revisionOf } from "./recorder.ts";
import { uidOf } from "./tree.ts";

/** An operator may define hundreds. */
const MAX_SIBLING_KINDS = 30;

export interface LiveObject {
  id: string;
  address: Address;
  object: KubeObject;
  /** The kinds among which its children are looked for. */
  childTypes: ApiType[];
}

/** `subject` is `KIND/NAME`. */
export async function findObject(
  cluster: Cluster,
  subject: string,
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<LiveObject> {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(subject) ?? [];
  if (!kind || !name) fail("usage", "Name the object as KIND/NAME, as in deployment/web.");
  const types = await servedTypes(cluster);
  const type = typeNamed(kind, types);
  const address = {
    type,
    name,
    ...(type.namespaced && { namespace: namespace ?? cluster.capabilities.defaultNamespace }),
  };
  const id = formatId({ ...type, ...address });
  const object = await cluster.get(address, { signal });
  if (!object) fail("not-found", `${id} is not in the cluster. Check the name, and --namespace.`, { id });
  // An operator's resources tend to own others of its API group.
  const siblings = types.filter(
    (other) =>
      isCustom(object) && type.namespaced && other.namespaced && groupOf(other.apiVersion) === groupOf(type.apiVersion),
  );
  return { id, address, object, childTypes: [...childTypesOf(object), ...siblings.slice(0, MAX_SIBLING_KINDS)] };
}

export interface Following {
  /** The last release's, for its health policies. */
  spec?: Spec;
  /** CEL that ends the cycle, in place of readiness. */
  expression?: string;
  /** Waits for a cycle to begin, if the last one has ended. */
  next?: boolean;
  masker: Masker;
  /** Ends the trace where it is. */
  signal: AbortSignal;
  onHealth(health: ResourceHealth): void;
}

async function judgeOf(
  cluster: Cluster,
  { id, address, object }: LiveObject,
  { spec, expression, signal }: Following,
): Promise<(object: KubeObject) => Health> {
  if (expression !== undefined) {
    const holds = await compileEnding(expression);
    return (live) => (holds(live) ? READY : progressing("the stateEvaluationExpression does not hold"));
  }
  const name = spec?.resources.find((resource) => identityOf(resource.id) === identityOf(id))?.step ?? "";
  const step = spec?.steps.find((known) => known.name === name) ?? {
    name,
    dependsOn: [],
    options: spec?.options ?? {},
  };
  const item = itemOf({ id, type: "Kubernetes", step: name, attributes: object }, step);
  return (await new Judges(cluster, signal).for(item, address)) ?? (() => READY);
}

/** Records a live object and what it owns, until its cycle ends. */
export async function followObject(cluster: Cluster, live: LiveObject, following: Following): Promise<Trace> {
  const { id, address, object, childTypes } = live;
  const { next, masker, signal, onHealth } = following;
  const judge = await judgeOf(cluster, live, following);
  const recorder = new Recorder(cluster, masker);
  const { namespace } = refOf(object);
  const roots = [object];
  let standing: Pick<Trace, "state" | "message"> = judge(object);
  let begun = !next || standing.state === "progressing";
  let end = (): void => {};
  const ended = new Promise<void>((resolve) => {
    end = resolve;
  });
  const onRoot = (change: string, version: KubeObject): void => {
    if (uidOf(version) !== uidOf(object) || revisionOf(version) < revisionOf(object)) return;
    const health = judge(version);
    begun ||= health.state === "progressing" || version.metadata.generation !== object.metadata.generation;
    standing = change === "DELETED" ? { state: "deleted" } : health;
    if (change !== "DELETED" && begun) onHealth({ id, ...health });
    if (standing.state === "deleted" || (begun && standing.state !== "progressing")) end();
  };
  signal.addEventListener("abort", end, { once: true });
  try {
    signal.throwIfAborted();
    recorder.see(object, "found");
    const sources = [...sourcesOf(roots, () => childTypes), ...(namespace ? [{ type: EVENTS, namespace, roots }] : [])];
    await Promise.race([Promise.all(sources.map((source) => recorder.watch(source))), ended]);
    if (!begun) onHealth({ id, ...progressing("waiting for its next cycle") });
    void recorder.watch({ ...address, roots }, { onChange: onRoot, onBroken: end });
    await ended;
  } finally {
    signal.removeEventListener("abort", end);
    recorder.close();
  }
  const lacks = recorder.gapsOf(identify(object));
  return { id, ...standing, ...new Cycles(recorder).of(identify(object), {}), ...(lacks.length > 0 && { lacks }) };
}
