import { equalJson, fail, formatTarget, type JsonObject, problem, valueAt } from "@fairlead/model";
import { hasExpression } from "../../expressions.ts";
import type { EnvVar, Port } from "../../modules/module.ts";
import { variableName } from "../../modules/schemas.ts";
import { findProvider, type Provider } from "../../project/dependencies.ts";
import { suggest } from "../../project/suggest.ts";
import type { StepContext } from "../step-kind.ts";
import type { Dependency } from "./schema.ts";
import type { App } from "./settings.ts";

function portsOf({ step, app }: Provider, wanted: string | undefined): Port[] {
  const { ports = [], type = app.schedule ? "cron" : "service" } = app;
  if (hasExpression(ports) || !Array.isArray(ports)) {
    fail(
      "dependency-port",
      `The ports of the app ${step} must be written out, with no expression, for others to use them.`,
    );
  }
  const served = (type === "service" ? ports : []) as unknown as Port[];
  if (wanted === undefined) return served;
  const names = served.map(({ name }) => name);
  if (!names.includes(wanted))
    fail("dependency-port", `The app ${step} has no port "${wanted}". ${suggest(wanted, names)}`);
  return served.filter(({ name }) => name === wanted);
}

function variablesOf(dependency: Dependency, context: StepContext): EnvVar[] {
  const { project, target, place } = context;
  const provider = findProvider(dependency, project, target);
  const { step, target: theirs } = provider;
  const ports = portsOf(provider, dependency.port);
  if (ports.length === 0) return [];
  const namespace = theirs.namespace ?? (target.namespace === undefined ? context.namespace : undefined);
  if (!namespace)
    fail("dependency-namespace", `Give ${formatTarget(theirs)} a namespace, so that ${step} has an address.`);
  if (theirs.context && target.context && theirs.context !== target.context) {
    const message = `${step} is deployed through the context ${theirs.context}. Its address works only in that cluster.`;
    context.warn(problem("dependency-elsewhere", message, { place }));
  }
  const host = `${step}.${namespace}.svc.cluster.local`;
  return ports.map(({ name, port }) => ({ name: variableName(step, name, "HOST"), value: `${host}:${port}` }));
}

export function hostVariables({ name, dependencies }: App, context: StepContext): EnvVar[] {
  if (!dependencies) return [];
  const written = context.project.config.steps.find((step) => step.name === name) as JsonObject;
  if (!equalJson(valueAt(written, ["app", "dependencies"]), dependencies)) {
    fail(
      "invalid-project",
      "dependencies order the targets before any is rendered, so they cannot hold an expression.",
    );
  }
  const hosts = new Map<string, EnvVar>();
  for (const variable of dependencies.flatMap((dependency) => variablesOf(dependency, context))) {
    if ((hosts.get(variable.name) ?? variable).value !== variable.value) {
      fail(
        "duplicate-entry",
        `Two dependencies both give the variable ${variable.name}. Keep one, or name their ports.`,
      );
    }
    hosts.set(variable.name, variable);
  }
  return [...hosts.values()];
}
