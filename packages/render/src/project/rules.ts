import { findCycle, type IndexPath, type JsonObject } from "@fairlead/model";
import { hasExpression, OPENING } from "../expressions.ts";
import { kindsOf, STEP_KINDS } from "../steps/kinds.ts";
import { stringsIn } from "../values.ts";
import type { ProjectConfig, StepConfig } from "./schema.ts";
import { suggest } from "./suggest.ts";
import type { Finding } from "./validate.ts";

interface Node {
  name: string;
  dependsOn: string[];
  path: IndexPath;
}

/** A step's name and order are fixed, so that they are the same for every target. */
function takesExpressions([top, , field]: IndexPath): boolean {
  return top === "steps" && field !== undefined && field !== "name" && field !== "dependsOn";
}

function isArg(path: IndexPath): boolean {
  const [field, key] = path[0] === "targets" ? path.slice(2) : path;
  return field === "args" && key !== undefined;
}

function checkOrder(nodes: Node[], noun: string): Finding[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const names = [...byName.keys()];
  const unknown = nodes.flatMap(({ dependsOn, path }) =>
    dependsOn.flatMap((name, index) =>
      byName.has(name) || name.includes("/")
        ? []
        : {
            path: [...path, "dependsOn", index],
            message: `names the unknown ${noun} "${name}". ${suggest(name, names)}`,
          },
    ),
  );
  const cycle = findCycle(names, (name) => byName.get(name)?.dependsOn ?? []);
  if (!cycle) return unknown;
  const [last, first] = cycle.slice(-2) as [string, string];
  const { path, dependsOn } = byName.get(last) as Node;
  return [
    ...unknown,
    { path: [...path, "dependsOn", dependsOn.indexOf(first)], message: `makes a cycle: ${cycle.join(" -> ")}` },
  ];
}

function checkStep(step: StepConfig, index: number, steps: StepConfig[]): Finding[] {
  const path = ["steps", index];
  const findings: Finding[] = [];
  const first = steps.findIndex(({ name }) => name === step.name);
  if (first < index) findings.push({ path: [...path, "name"], message: `repeats "${step.name}", of steps[${first}]` });
  const kinds = kindsOf(step);
  if (kinds.length !== 1) {
    return [...findings, { path, message: `must have exactly one of: ${Object.keys(STEP_KINDS).join(", ")}` }];
  }
  for (const [kind, { fields }] of Object.entries(STEP_KINDS)) {
    const strays = kind === kinds[0] ? [] : Object.keys(fields).filter((field) => field in step);
    findings.push(...strays.map((field) => ({ path: [...path, field], message: `works only in a ${kind} step` })));
  }
  return findings;
}

function checkTargets({ name: project, targets }: ProjectConfig): Finding[] {
  const local = (ref: string): string => (ref.startsWith(`${project}/`) ? ref.slice(project.length + 1) : ref);
  const entries = Object.entries(targets);
  const findings: Finding[] =
    entries.length > 0 ? [] : [{ path: ["targets"], message: "must hold at least one target" }];
  for (const [name, target] of entries) {
    if (entries.length > 1 && !target?.context && !target?.clusters) {
      findings.push({ path: ["targets", name], message: "needs a context, since the project has several targets" });
    }
    for (const [index, previous] of (target?.previousNames ?? []).entries()) {
      if (!Object.hasOwn(targets, local(previous))) continue;
      findings.push({ path: ["targets", name, "previousNames", index], message: "names a target that still exists" });
    }
  }
  const nodes = entries.map(([name, target]) => ({
    name,
    dependsOn: (target?.dependsOn ?? []).map(local),
    path: ["targets", name],
  }));
  return [...findings, ...checkOrder(nodes, "target")];
}

export function checkExpressionPlaces(config: JsonObject): Finding[] {
  return [...stringsIn(config)]
    .filter(([text, path]) => hasExpression(text) && !takesExpressions(path) && !isArg(path))
    .map(([, path]) => ({
      path,
      message: `cannot hold ${OPENING} }}. Expressions work in a step's source and options`,
    }));
}

/** What the schema cannot say. */
export function checkRules(config: ProjectConfig): Finding[] {
  const steps = config.steps.map(({ name, dependsOn = [] }, index) => ({ name, dependsOn, path: ["steps", index] }));
  return [...checkTargets(config), ...config.steps.flatMap(checkStep), ...checkOrder(steps, "step")];
}
