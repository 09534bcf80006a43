import * as fc from "fast-check";
import type { Untyped } from "../rig/api.ts";
import type { Project } from "../rig/index.ts";
import { KEYS, slot, word } from "./edits.ts";

export const CONTROLLER = "some-operator";

const KINDS = [
  "label",
  "content",
  "content",
  "add",
  "remove",
  "reorder",
  "scale",
  "disown",
  "forget",
  "apply",
  "delete",
] as const;

/** One change made past git, by a person, by a controller, or under Fairlead's own name. */
export const drift = fc.record({
  slot,
  kind: fc.constantFrom(...KINDS),
  manager: fc.constantFrom("kubectl-edit", "kubectl-edit", CONTROLLER, "fairlead"),
  key: fc.constantFrom(...KEYS),
  value: word,
});

export type Drift = typeof drift extends fc.Arbitrary<infer Value> ? Value : never;

function listOf(live: Untyped): Untyped[] | undefined {
  if (live.kind !== "Deployment") return live.spec?.ports ?? live.rules?.[0].verbs;
  const main = live.spec.template.spec.containers.find(({ name }: Untyped) => name === "main");
  main.env ??= [];
  return main.env;
}

function editContent(live: Untyped, { key, value }: Drift): void {
  if (live.kind === "Deployment") live.spec.template.spec.containers[0].image = `app:${value}`;
  else if (live.kind === "Service") live.spec.ports[0].targetPort = 8000 + value.length;
  else if (live.kind === "Role") live.rules[0].resources = [value];
  else if (live.spec) live.spec.maxReplicas = 10 + value.length;
  else live.data = { ...live.data, [key]: live.kind === "Secret" ? btoa(`manual-${value}-value`) : value };
}

function change(live: Untyped, drift: Drift): void {
  const { kind, key, value } = drift;
  const list = listOf(live);
  const item = { Deployment: { name: "HAND", value }, Service: { name: "p90", port: 90 }, Role: "create" }[
    live.kind as string
  ];
  if (kind === "label") live.metadata.labels = { ...live.metadata.labels, [key]: value };
  else if (kind === "disown") delete live.metadata.labels?.["fairlead.dev/owner"];
  else if (kind === "forget") live.metadata.managedFields = [{}];
  else if (kind === "remove") list ? list.pop() : delete live.data?.[key];
  else if (kind === "reorder" && list) list.reverse();
  else if (kind === "add" && list) list.splice(KEYS.indexOf(key), 0, item);
  else if (kind === "scale" && live.kind === "Deployment") live.spec.replicas = value.length;
  else editContent(live, drift);
}

/** False if there was nothing to change, or the server refused. */
export async function inflict(app: Project, object: Untyped, drift: Drift): Promise<boolean> {
  const { kind, manager, key, value } = drift;
  const live = object && (await app.live(object));
  if (!live) return false;
  const path = `${app.pathOf(object)}?fieldManager=${manager}`;
  const send = () => {
    if (kind === "delete") return app.cluster.api("DELETE", app.pathOf(object));
    if (kind === "apply") {
      const body = {
        apiVersion: live.apiVersion,
        kind: live.kind,
        metadata: { name: live.metadata.name, labels: { [key]: value } },
      };
      return app.cluster.api("PATCH", `${path}&force=true`, body, "application/apply-patch+yaml");
    }
    change(live, drift);
    // Unconditional, so that a status update in between does not change what a seed does.
    live.metadata.resourceVersion = undefined;
    return app.cluster.api("PUT", path, live);
  };
  return (await send()).status < 300;
}
