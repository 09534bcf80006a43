import type { KubeObject } from "@fairlead/kube";
import { groupKind, groupOf, type JsonObject, type Resource, valueAt } from "@fairlead/model";
import { API_SERVICE, CRD, definedType, NAMESPACE, WEBHOOK_CONFIGURATIONS } from "../kinds.ts";
import { listAt } from "../visible.ts";

/** Kinds that admission looks up while it judges another object. */
const LOOKED_UP = new Set(["ServiceAccount", "Role", "ClusterRole", "PriorityClass", "RuntimeClass"]);

/** What a set of resources brings to a cluster that other resources need before the server will judge them. */
export class Supplies {
  readonly #namespaces = new Map<string, Resource>();
  readonly #definitions = new Map<string, Resource>();
  readonly #servedGroups = new Set<string>();
  readonly #webhooks = new Set<string>();
  readonly #lookedUp: KubeObject[] = [];
  readonly #autoscalers = new Map<string, string>();

  constructor(resources: Resource[]) {
    for (const resource of resources) this.#add(resource, resource.attributes as KubeObject);
  }

  #add(resource: Resource, object: KubeObject): void {
    const kind = groupKind(object);
    if (kind === NAMESPACE) this.#namespaces.set(object.metadata.name, resource);
    if (kind === CRD) this.#definitions.set(groupKind(definedType(object)), resource);
    if (kind === API_SERVICE) this.#servedGroups.add(String(valueAt(object, ["spec", "group"])));
    if (LOOKED_UP.has(object.kind)) this.#lookedUp.push(object);
    if (WEBHOOK_CONFIGURATIONS.includes(kind)) {
      for (const { name } of listAt(object, ["webhooks"])) this.#webhooks.add(String(name));
    }
    const scaled = scaledBy(object);
    if (scaled) this.#autoscalers.set(scaled, object.metadata.name);
  }

  namespace(name: string | undefined): Resource | undefined {
    return name === undefined ? undefined : this.#namespaces.get(name);
  }

  definitionOf(object: KubeObject): Resource | undefined {
    return this.#definitions.get(groupKind(object));
  }

  servesGroupOf({ apiVersion }: KubeObject): boolean {
    return this.#servedGroups.has(groupOf(apiVersion));
  }

  autoscalerOf(object: KubeObject): string | undefined {
    return this.#autoscalers.get(scaleKey(object));
  }

  /** The supplied object whose absence a refusal complains of, in words. */
  missedBy(refusal: string, { metadata }: KubeObject): string | undefined {
    const webhook = /failed calling webhook "([^"]+)"/.exec(refusal)?.[1];
    if (webhook) return this.#webhooks.has(webhook) ? `the webhook ${webhook}` : undefined;
    const [, kind = "", name] =
      /(\w+?)s?(?:\.[\w.]+)? "([^"]+)" not found/.exec(refusal) ??
      /no (\w+) with name (\S+) was found/.exec(refusal) ??
      [];
    const missed = this.#lookedUp.find(
      (object) =>
        object.metadata.name === name &&
        object.kind.toLowerCase().startsWith(kind.toLowerCase()) &&
        [undefined, metadata.namespace].includes(object.metadata.namespace),
    );
    return missed && `the ${missed.kind} ${name}`;
  }
}

export function scaleKey({ kind, metadata }: KubeObject): string {
  return `${kind}:${metadata.namespace}:${metadata.name}`;
}

/** The `scaleKey` of the workload, if the object is an autoscaler. */
export function scaledBy(object: KubeObject): string | undefined {
  if (!["HorizontalPodAutoscaler.autoscaling", "ScaledObject.keda.sh"].includes(groupKind(object))) return undefined;
  const { kind = "Deployment", name } = (valueAt(object, ["spec", "scaleTargetRef"]) ?? {}) as JsonObject;
  return `${kind}:${object.metadata.namespace}:${name}`;
}

/** The schema of the object's version in a CRD. Undefined if that version is not served. */
export function schemaIn(definition: Resource, { apiVersion }: KubeObject): JsonObject | undefined {
  const name = apiVersion.slice(apiVersion.indexOf("/") + 1);
  const version = valueAt(definition.attributes, ["spec", "versions", { key: { name, served: true } }]);
  return valueAt(version, ["schema", "openAPIV3Schema"]) as JsonObject | undefined;
}
