import { equalJson, groupBy, type Json, type JsonObject } from "@fairlead/model";

interface Rule {
  apiGroups?: string[];
  resources?: string[];
  resourceNames?: string[];
  nonResourceURLs?: string[];
  verbs?: string[];
}

interface Role {
  metadata?: { labels?: Record<string, string> };
  rules?: Rule[];
  aggregationRule?: { clusterRoleSelectors?: Json[] };
}

interface Binding {
  roleRef?: { kind?: string; name?: string };
  subjects?: { kind?: string; namespace?: string; name?: string }[];
}

const AGGREGATE_LABEL = /\/aggregate-to-(.+)$/;

/** An object that no server has checked may hold anything where a list belongs. */
function items<Item>(list: Item[] | undefined): Item[] {
  return Array.isArray(list) ? list.filter((item) => item !== null) : [];
}

function holds(list: string[] | undefined, value: string): boolean {
  return items(list).some((item) => item === "*" || item === value);
}

/** Each thing that a rule is about, with the test of whether another rule is about it too. */
function objectsOf(rule: Rule): { name: string; isIn(other: Rule): boolean }[] {
  const names = items(rule.resourceNames);
  const coversNames = (other: Rule): boolean =>
    items(other.resourceNames).length === 0 ||
    (names.length > 0 && names.every((name) => items(other.resourceNames).includes(name)));
  const resources = items(rule.apiGroups).flatMap((group) =>
    items(rule.resources).map((resource) => ({
      name: `${resource}${group ? `.${group}` : ""}${names.length > 0 ? ` (${names.join(", ")})` : ""}`,
      isIn: (other: Rule) => holds(other.apiGroups, group) && holds(other.resources, resource) && coversNames(other),
    })),
  );
  const urls = items(rule.nonResourceURLs).map((url) => ({
    name: url,
    isIn: (other: Rule) => holds(other.nonResourceURLs, url),
  }));
  return [...resources, ...urls];
}

function roleGrants(before: Role, after: Role): string[] {
  const added = items(after.rules).flatMap((rule) =>
    objectsOf(rule).map(({ name, isIn }) => {
      const earlier = items(before.rules).filter(isIn);
      const verbs = items(rule.verbs).filter((verb) => !earlier.some((other) => holds(other.verbs, verb)));
      return { name, verbs: verbs.join(", ") };
    }),
  );
  const rules = [...groupBy(added, ({ verbs }) => verbs)].flatMap(([verbs, group]) =>
    verbs ? `${verbs} on ${group.map(({ name }) => name).join(", ")}` : [],
  );
  const joined = Object.entries(after.metadata?.labels ?? {}).flatMap(([label, value]) => {
    const role = AGGREGATE_LABEL.exec(label)?.[1];
    return role && value === "true" && before.metadata?.labels?.[label] !== value ? `its rules to ${role}` : [];
  });
  const gathers = items(after.aggregationRule?.clusterRoleSelectors).some(
    (selector) => !items(before.aggregationRule?.clusterRoleSelectors).some((other) => equalJson(other, selector)),
  );
  return [...rules, ...joined, ...(gathers ? ["the rules of the ClusterRoles that a new selector matches"] : [])];
}

function bindingGrants(before: Binding, after: Binding): string[] {
  const pairs = ({ roleRef, subjects }: Binding): string[] =>
    items(subjects).map(
      ({ kind, namespace, name }) =>
        `${roleRef?.kind} ${roleRef?.name} to ${kind} ${namespace ? `${namespace}/` : ""}${name}`,
    );
  const earlier = new Set(pairs(before));
  return pairs(after).filter((pair) => !earlier.has(pair));
}

/** What an RBAC object allows that it did not before, as `get, list on secrets`. Empty for other kinds. */
export function grantsOf(before: JsonObject | undefined, after: JsonObject | undefined): string[] {
  if (!after || !String(after.apiVersion).startsWith("rbac.authorization.k8s.io/")) return [];
  return String(after.kind).endsWith("Binding") ? bindingGrants(before ?? {}, after) : roleGrants(before ?? {}, after);
}
