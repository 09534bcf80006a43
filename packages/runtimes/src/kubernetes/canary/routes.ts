import type { KubeObject } from "@fairlead/kube";
import { groupKind, type JsonObject } from "@fairlead/model";
import { listAt } from "../visible.ts";

export const canaryName = (name: string): string => `${name}-canary`;
export const activeName = (name: string): string => `${name}-active`;

function names(reference: JsonObject, service: string, route: KubeObject): boolean {
  const { name, kind = "Service", namespace = route.metadata.namespace } = reference;
  return name === service && kind === "Service" && namespace === route.metadata.namespace;
}

export function routesTo(route: KubeObject, app: string): boolean {
  return (
    groupKind(route) === "HTTPRoute.gateway.networking.k8s.io" &&
    listAt(route, ["spec", "rules"]).some((rule) => listAt(rule, ["backendRefs"]).some((ref) => names(ref, app, route)))
  );
}

/** Whether `object` is the Service or a route through which the app gets its traffic. */
export function leadsTo(object: KubeObject, { metadata: { name, namespace } }: KubeObject): boolean {
  const isService = groupKind(object) === "Service" && object.metadata.name === name;
  return object.metadata.namespace === namespace && (isService || routesTo(object, name));
}

const weightOf = ({ weight = 1 }: JsonObject): number => Number(weight);

/** The default is left to the server. */
function weighted({ weight: _weight, ...reference }: JsonObject, weight: number): JsonObject {
  return weight === 1 ? reference : { ...reference, weight };
}

/** The rules as they were before `splitRules`, which scaled their weights by 100 so that nothing is lost. */
export function joinRules(route: KubeObject, app: string): JsonObject[] {
  return listAt(route, ["spec", "rules"]).map((rule) => {
    const references = listAt(rule, ["backendRefs"]);
    if (!references.some((reference) => names(reference, canaryName(app), route))) return rule;
    const backendRefs = references.flatMap<JsonObject>((reference, index) => {
      if (names(reference, canaryName(app), route)) return [];
      if (!names(reference, activeName(app), route)) return weighted(reference, weightOf(reference) / 100);
      return weighted({ ...reference, name: app }, (weightOf(reference) + weightOf(references[index + 1] ?? {})) / 100);
    });
    return { ...rule, backendRefs };
  });
}

/** Gives the canary `weight` percent of what the app gets. Other backends keep their parts. */
export function splitRules(route: KubeObject, app: string, weight: number): JsonObject[] {
  return joinRules(route, app).map((rule) => {
    const references = listAt(rule, ["backendRefs"]);
    if (!references.some((reference) => names(reference, app, route))) return rule;
    const backendRefs = references.flatMap((reference) =>
      names(reference, app, route)
        ? [
            { ...reference, name: activeName(app), weight: weightOf(reference) * (100 - weight) },
            { ...reference, name: canaryName(app), weight: weightOf(reference) * weight },
          ]
        : { ...reference, weight: weightOf(reference) * 100 },
    );
    return { ...rule, backendRefs };
  });
}

/** Istio goes by a port's name or its first bytes to choose between `http` and `tcp`, so each port gets both. */
export function meshRoutes(service: KubeObject, weight: number): JsonObject {
  const { name } = service.metadata;
  const routes = listAt(service, ["spec", "ports"])
    .filter(({ protocol = "TCP" }) => protocol === "TCP")
    .map(({ port }) => ({
      match: [{ port }],
      route: [
        { destination: { host: activeName(name), port: { number: port } }, weight: 100 - weight },
        { destination: { host: canaryName(name), port: { number: port } }, weight },
      ],
    }));
  return { hosts: [name], http: routes, tcp: routes };
}

export function reweighMesh(virtualService: KubeObject, weight: number): JsonObject {
  const routes = listAt(virtualService, ["spec", "http"]).map((rule) => ({
    ...rule,
    route: listAt(rule, ["route"]).map((to, index) => ({ ...to, weight: index === 0 ? 100 - weight : weight })),
  }));
  return { http: routes, tcp: routes };
}
