import type { KubeObject } from "@fairlead/kube";
import { isObject, type Json, type JsonObject, ROLE_LABEL, valueAt, withValue } from "@fairlead/model";
import { CANARY_OF_LABEL } from "../labels.ts";
import { COUNTER, KIND_OF_FIELD } from "../plan/restarts.ts";
import { listAt } from "../visible.ts";
import { activeName, canaryName, meshRoutes } from "./routes.ts";

export const VIRTUAL_SERVICE = { apiVersion: "networking.istio.io/v1", kind: "VirtualService" };

function temporary(app: KubeObject, type: { apiVersion: string; kind: string }, name: string): KubeObject {
  const metadata = { name, namespace: app.metadata.namespace, labels: { [CANARY_OF_LABEL]: app.metadata.name } };
  return { apiVersion: type.apiVersion, kind: type.kind, metadata };
}

/** The new content of a Secret or ConfigMap, under a name that the active Pods do not use. */
export function configCopy(app: KubeObject, source: KubeObject): KubeObject {
  const { type, data, binaryData } = source;
  return { ...temporary(app, source, canaryName(source.metadata.name)), type, data, binaryData };
}

function redirected(value: Json | undefined, copied: KubeObject[], field = ""): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => redirected(item, copied) as Json);
  if (!isObject(value)) return value;
  const key = "secretName" in value ? "secretName" : "name";
  if (copied.some(({ kind, metadata }) => kind === KIND_OF_FIELD.get(field) && metadata.name === value[key]))
    return { ...value, [key]: canaryName(String(value[key])) };
  return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, redirected(child, copied, name)]));
}

/** Its Pods keep the app's labels, so that its Service, network policies and monitors all cover them. */
export function canaryDeployment(app: KubeObject, copied: KubeObject[]): KubeObject {
  const edits: [string[], Json | undefined][] = [
    [["spec", "replicas"], 0],
    [["spec", "selector", "matchLabels", ROLE_LABEL], "target"],
    [["spec", "template", "metadata", "labels", ROLE_LABEL], "target"],
    // The count differs from run to run, and would roll the Pods of a ramp that is only being carried on.
    [COUNTER, undefined],
  ];
  const base = { ...temporary(app, app, canaryName(app.metadata.name)), spec: redirected(app.spec, copied) };
  return edits.reduce<KubeObject>((object, [path, value]) => withValue(object, path, value), base);
}

/** One Service for each side, on the ports that callers use now. `wanted` says where the new Pods listen. */
export function sideServices(app: KubeObject, live: KubeObject, wanted: KubeObject): KubeObject[] {
  const side = (name: string, role: string, source: KubeObject): KubeObject => {
    const ports = listAt(live, ["spec", "ports"]).map(({ nodePort: _nodePort, ...port }) => {
      const same = listAt(source, ["spec", "ports"]).find((other) => other.port === port.port);
      return { ...port, targetPort: (same ?? port).targetPort };
    });
    const selector = { ...(valueAt(source, ["spec", "selector"]) as JsonObject), [ROLE_LABEL]: role };
    return { ...temporary(app, live, name), spec: { selector, ports } };
  };
  const { name } = app.metadata;
  return [side(activeName(name), "active", live), side(canaryName(name), "target", wanted)];
}

export function virtualService(app: KubeObject, service: KubeObject): KubeObject {
  return { ...temporary(app, VIRTUAL_SERVICE, canaryName(app.metadata.name)), spec: meshRoutes(service, 0) };
}
