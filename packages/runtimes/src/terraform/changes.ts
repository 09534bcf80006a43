import {
  fail,
  formatPath,
  type IndexPath,
  isObject,
  type Json,
  type JsonObject,
  KNOWN_AFTER_APPLY,
  type Masker,
  type Outputs,
  type PlannedChange,
  parseJson,
  terraformId,
  valueAt,
} from "@fairlead/model";
import { DATA_LOST, learnValue } from "./configuration.ts";

/** `after_unknown` and the two `_sensitive` fields have the shape of the value, with `true` where they hold. */
interface Difference {
  actions: string[];
  before?: Json;
  after?: Json;
  after_unknown?: Json;
  before_sensitive?: Json;
  after_sensitive?: Json;
  replace_paths?: IndexPath[];
  importing?: { id?: string };
}

export interface ResourceChange {
  address: string;
  previous_address?: string;
  deposed?: string;
  mode: "managed" | "data" | "ephemeral";
  type: string;
  action_reason?: string;
  change: Difference;
}

/** What `show -json` prints of a saved plan. */
export interface ShownPlan {
  format_version?: string;
  deferred_changes?: Json[];
  resource_changes?: ResourceChange[];
  resource_drift?: ResourceChange[];
  output_changes?: Record<string, Difference>;
  variables?: Record<string, { value: Json }>;
  configuration?: { root_module?: { variables?: Record<string, { sensitive?: boolean }> } };
}

const ACTIONS = new Set(["no-op", "create", "update", "delete", "forget"]);

/** Refuses what it would otherwise pass off as no change. */
export function readPlan(text: string, step: string): ShownPlan {
  const plan = parseJson<ShownPlan>(text);
  const { format_version: version, deferred_changes: deferred = [] } = plan;
  const action = managedIn(plan)
    .flatMap(({ change }) => change.actions)
    .find((name) => !ACTIONS.has(name));
  const refuse = (what: string): never =>
    fail(
      "terraform-format",
      `The plan of the step ${step} has ${what}, which Fairlead cannot show. Upgrade Fairlead, or use an earlier release of the program.`,
    );
  if (!version?.startsWith("1.")) refuse(`the format ${version}`);
  if (action) refuse(`the action "${action}"`);
  if (deferred.length > 0) refuse("deferred changes");
  return plan;
}

function markedPaths(marks: Json | undefined, path: IndexPath = []): IndexPath[] {
  if (marks === true) return [path];
  const children = Array.isArray(marks) ? [...marks.entries()] : isObject(marks) ? Object.entries(marks) : [];
  return children.flatMap(([key, child]) => markedPaths(child, [...path, key]));
}

/** With what is unknown marked, and without the attributes that are not set. */
function shown(value: Json | undefined, unknown?: Json): Json | undefined {
  if (unknown === true) return KNOWN_AFTER_APPLY;
  if (Array.isArray(value)) return value.map((item, index) => shown(item, valueAt(unknown, [index])) ?? null);
  if (!isObject(value)) return value ?? undefined;
  const keys = [...new Set([...Object.keys(value), ...Object.keys(isObject(unknown) ? unknown : {})])].sort();
  const entries = keys.map((key) => [key, shown(value[key], valueAt(unknown, [key]))] as const);
  return Object.fromEntries(entries.filter(([, child]) => child !== undefined));
}

type Sides = Pick<PlannedChange, "before" | "after" | "sensitive" | "wasSensitive">;

function sidesOf(difference: Difference): Sides {
  const before = shown(difference.before) as JsonObject | undefined;
  const after = shown(difference.after, difference.after_unknown) as JsonObject | undefined;
  const paths = [difference.before_sensitive, difference.after_sensitive]
    .flatMap((marks) => markedPaths(marks))
    .flatMap((path) => (path.length > 0 ? [path] : Object.keys({ ...before, ...after }).map((key) => [key])));
  const sensitive = paths.filter((path) => valueAt(after, path) !== KNOWN_AFTER_APPLY);
  return { before, after, sensitive, wasSensitive: paths };
}

/** Providers copy secrets into attributes that they do not mark, so those are found by their value. */
export function learnPlanSecrets(plan: ShownPlan, masker: Masker): void {
  const resources = [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])].map(({ change }) => change);
  for (const change of [...resources, ...Object.values(plan.output_changes ?? {})]) {
    for (const path of markedPaths(change.before_sensitive)) learnValue(valueAt(change.before, path), masker);
    for (const path of markedPaths(change.after_sensitive)) learnValue(valueAt(change.after, path), masker);
  }
  for (const [name, { sensitive }] of Object.entries(plan.configuration?.root_module?.variables ?? {})) {
    if (sensitive) learnValue(plan.variables?.[name]?.value, masker);
  }
}

export function managedIn({ resource_changes: all = [] }: ShownPlan): ResourceChange[] {
  return all.filter(({ mode }) => mode === "managed");
}

export function idOf(step: string, { type, address, deposed }: ResourceChange): string {
  return terraformId(step, type, deposed ? `${address} (deposed ${deposed})` : address);
}

function whyReplaced({ action_reason: why, change }: ResourceChange): string {
  if (change.replace_paths?.length) return `${change.replace_paths.map(formatPath).join(", ")} cannot be changed`;
  return why === "replace_because_tainted" ? "its creation did not finish" : "its lifecycle asks for that";
}

/** Undefined for a resource that stays as it is. */
export function changeOf(step: string, resource: ResourceChange, plan: ShownPlan): PlannedChange | undefined {
  const { actions, importing } = resource.change;
  const drifted = plan.resource_drift?.some(
    ({ address, change }) => address === resource.address && change.after === null,
  );
  const change = {
    id: idOf(step, resource),
    step,
    ...sidesOf(resource.change),
    ...(importing && { adoptedFrom: "outside Terraform" }),
    ...(resource.previous_address && { reason: `it moves from ${resource.previous_address}` }),
  };
  if (actions.includes("forget") && !actions.includes("create")) {
    return { ...change, action: "delete", keep: "the configuration says to forget it" };
  }
  if (actions.length > 1) return { ...change, action: "replace", reason: whyReplaced(resource), takesData: DATA_LOST };
  if (actions[0] === "delete") return { ...change, action: "delete", takesData: DATA_LOST };
  if (actions[0] === "create") return { ...change, action: "create", ...(drifted && { drift: true }) };
  return actions[0] === "update" || importing || resource.previous_address
    ? { ...change, action: "update" }
    : undefined;
}

/** Undefined when no output changes. */
export function outputSides({ output_changes: outputs = {} }: ShownPlan): Sides | undefined {
  const changed = Object.entries(outputs).filter(([, { actions }]) => actions[0] !== "no-op");
  if (changed.length === 0) return undefined;
  const side = (field: keyof Difference): Json => ({
    outputs: Object.fromEntries(changed.map(([name, difference]) => [name, difference[field] as Json])),
  });
  const fields = ["before", "after", "after_unknown", "before_sensitive", "after_sensitive"] as const;
  return sidesOf({ actions: [], ...Object.fromEntries(fields.map((field) => [field, side(field)])) });
}

export function plannedOutputs({ output_changes: outputs = {} }: ShownPlan): Outputs {
  const staying = Object.entries(outputs).filter(([, { actions }]) => actions[0] !== "delete");
  return new Map(
    staying.map(([name, { after = null, after_unknown: unknown, after_sensitive: marks }]) => [
      name,
      markedPaths(unknown).length > 0 ? undefined : { value: after, secret: markedPaths(marks).length > 0 },
    ]),
  );
}
