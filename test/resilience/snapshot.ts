import type { Change } from "@fairlead/model";
import type { Untyped } from "../rig/api.ts";
import type { Project } from "../rig/index.ts";

// The judge of plans. It shares no code with the product's diff.

const COLLECTIONS = [
  ["v1", "ConfigMap"],
  ["v1", "Secret"],
  ["v1", "Service"],
  ["apps/v1", "Deployment"],
  ["autoscaling/v2", "HorizontalPodAutoscaler"],
  ["rbac.authorization.k8s.io/v1", "Role"],
  ["batch/v1", "Job"],
];
const BOOKKEEPING =
  /^(status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|labels\.fairlead\.dev\/|annotations\.deployment\.kubernetes\.io\/))/;
const KEYED_LIST = /\.(env|ports|containers)$/;

/** By id. */
export type Snapshot = Map<string, Untyped>;

export const idOf = ({ apiVersion, kind, metadata }: Untyped, namespace: string) =>
  `${apiVersion}:${kind}:${namespace}:${metadata.name}`;

export async function snapshot(app: Project): Promise<Snapshot> {
  const lists = COLLECTIONS.map(async ([apiVersion, kind]) => {
    const { items } = await app.cluster.get(app.pathOf({ apiVersion, kind, metadata: { name: "" } }));
    return items.map((item: Untyped) => ({ apiVersion, kind, ...item }));
  });
  const objects = (await Promise.all(lists)).flat().filter(({ metadata }) => metadata.name !== "kube-root-ca.crt");
  return new Map(objects.map((object) => [idOf(object, app.name), object]));
}

/** Every scalar by its path. A keyed list gives its keys too, under the list's own path. */
export function leaves(value: Untyped, path = ""): Record<string, Untyped> {
  if (value === undefined || BOOKKEEPING.test(path)) return {};
  if (typeof value !== "object" || value === null) return { [path]: value };
  const keyed = KEYED_LIST.test(path);
  const pathOf = (key: string) =>
    keyed
      ? `${path}[name=${value[key].name}]`
      : Array.isArray(value)
        ? `${path}[${key}]`
        : path
          ? `${path}.${key}`
          : key;
  const order = keyed && { [path]: value.map(({ name }: Untyped) => name) };
  return Object.assign({}, order, ...Object.keys(value).map((key) => leaves(value[key], pathOf(key))));
}

function changedLeaves(before: Untyped, after: Untyped, at = ""): string[] {
  const [old, now] = [leaves(before, at), leaves(after, at)];
  return Object.keys({ ...old, ...now }).flatMap((path) => {
    if (!KEYED_LIST.test(path)) return old[path] === now[path] ? [] : `${path}: ${old[path]} → ${now[path]}`;
    const kept = (names: string[] = []) =>
      names.filter((name) => old[path]?.includes(name) && now[path]?.includes(name)).join();
    return kept(old[path]) === kept(now[path]) ? [] : `${path}: reordered`;
  });
}

/** A Secret's plan names the keys that change, and not their values. */
function described(id: string, action: string, fields: string[]): string[] {
  const shown = id.startsWith("v1:Secret:") ? fields.map((field) => field.replace(/^(data\.\w+):.*/, "$1")) : fields;
  return [`${id} ${action}`, ...shown.map((field) => `${id} ${field}`)];
}

const ownerOf = (object: Untyped) => object.metadata.labels?.["fairlead.dev/owner"];

/** What happened between two snapshots, one line for each object and each field. */
export function happened(before: Snapshot, after: Snapshot): string[] {
  const lines = [...new Set([...before.keys(), ...after.keys()])].flatMap((id) => {
    const [old, now] = [before.get(id), after.get(id)];
    if (!old || !now) return described(id, old ? "delete" : "create", []);
    const fields = changedLeaves(old, now);
    if (old.metadata.uid !== now.metadata.uid) return described(id, "replace", fields);
    return fields.length > 0 || ownerOf(old) !== ownerOf(now) ? described(id, "update", fields) : [];
  });
  return lines.sort();
}

/** What a plan says will happen, in the same form. */
export function promised(changes: Change[]): string[] {
  const lines = changes.flatMap(({ id, action, fields }) =>
    described(
      id,
      action,
      fields.flatMap(({ path, before, after }) =>
        KEYED_LIST.test(path) && typeof (before as Untyped)?.[0] === "string"
          ? `${path}: reordered`
          : changedLeaves(before, after, path.replace(/\["(.*?)"\]/g, ".$1")),
      ),
    ),
  );
  return lines.sort();
}

/** The authored values that the live object lacks. */
export function unmet(authored: Untyped, live: Untyped): string[] {
  const { stringData = {}, ...rest } = authored;
  const data = Object.fromEntries(Object.entries<string>(stringData).map(([key, text]) => [key, btoa(text)]));
  const actual = leaves(live);
  return Object.entries(leaves({ data, ...rest })).flatMap(([path, value]) =>
    KEYED_LIST.test(path) || actual[path] === value ? [] : path,
  );
}
