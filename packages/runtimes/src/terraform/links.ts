import { groupBy, isObject, type Json, type JsonObject, type PlannedChange, parseId } from "@fairlead/model";

/** A module as `show -json` prints its configuration. Locals are not printed, so no link through one is found. */
interface ModuleConfiguration {
  resources?: (JsonObject & { address: string; depends_on?: string[] })[];
  outputs?: Record<string, JsonObject>;
  module_calls?: Record<string, { expressions?: JsonObject; depends_on?: string[]; module?: ModuleConfiguration }>;
}

interface Scope {
  module: ModuleConfiguration;
  /** As `module.a.module.b.`. */
  prefix: string;
  caller?: { scope: Scope; expressions?: JsonObject; depends_on?: string[] };
}

export function withoutIndexes(address: string): string {
  return address.replace(/\[(?:\d+|"(?:[^"\\]|\\.)*")\]/g, "");
}

/** Each reference is printed along with its beginnings. Only the whole ones are given. */
function referencesIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(referencesIn);
  if (!isObject(value) || "constant_value" in value) return [];
  const { references } = value;
  if (!Array.isArray(references) || isObject(references[0])) return Object.values(value).flatMap(referencesIn);
  const all = references.map((reference) => withoutIndexes(String(reference)));
  return all.filter((reference) => !all.some((other) => other.startsWith(`${reference}.`)));
}

function childOf(scope: Scope, name: string): Scope {
  const { module = {}, ...call } = scope.module.module_calls?.[name] ?? {};
  return { module, prefix: `${scope.prefix}module.${name}.`, caller: { ...call, scope } };
}

function scopesIn(scope: Scope): Scope[] {
  return [scope, ...Object.keys(scope.module.module_calls ?? {}).flatMap((name) => scopesIn(childOf(scope, name)))];
}

/** The addresses that a reference leads to, through variables and outputs. */
function targetsOf(reference: string, scope: Scope): string[] {
  const [first, name = "", field] = reference.split(".");
  const follow = (value: Json | undefined, from: Scope): string[] => [
    ...new Set(referencesIn(value).flatMap((next) => targetsOf(next, from))),
  ];
  if (first === "var") return scope.caller ? follow(scope.caller.expressions?.[name], scope.caller.scope) : [];
  if (first !== "module") return [scope.prefix + [first, name, ...(first === "data" ? [field] : [])].join(".")];
  const child = childOf(scope, name);
  if (field) return follow(child.module.outputs?.[field], child);
  return scopesIn(child).flatMap(
    ({ module, prefix }) => module.resources?.map(({ address }) => prefix + address) ?? [],
  );
}

function inherited({ caller }: Scope): string[] {
  if (!caller) return [];
  return [...(caller.depends_on ?? []).flatMap((name) => targetsOf(name, caller.scope)), ...inherited(caller.scope)];
}

/** Tells each change which of the step's others it needs. A state knows that only once they have been applied. */
export function linkChanges(changes: PlannedChange[], rootModule: object = {}): void {
  if (changes.length < 2) return;
  const needs = new Map<string, string[]>();
  for (const scope of scopesIn({ module: rootModule, prefix: "" })) {
    for (const resource of scope.module.resources ?? []) {
      const references = [...referencesIn(resource), ...(resource.depends_on ?? []).map(withoutIndexes)];
      const targets = references.flatMap((reference) => targetsOf(reference, scope));
      needs.set(scope.prefix + resource.address, [...targets, ...inherited(scope)]);
    }
  }
  const changed = groupBy(changes, ({ id }) => withoutIndexes(parseId(id).name));
  for (const [address, instances] of changed) {
    const reached = new Set(needs.get(address));
    // Data sources and unchanged resources are not drawn, but what they need is.
    for (const next of reached)
      if (!changed.has(next)) for (const further of needs.get(next) ?? []) reached.add(further);
    const dependsOn = [...reached].flatMap((other) => changed.get(other) ?? []).map(({ id }) => id);
    for (const change of instances) change.dependsOn = dependsOn;
  }
}
