import { type JsonObject, parseJson, problem, stringifyJson } from "@fairlead/model";
import type { Manifest } from "../../documents.ts";
import { GeneratedSecrets } from "../../modules/generated.ts";
import type { EnvVar, Workload } from "../../modules/module.ts";
import { type ModuleCall, runModule } from "../../modules/run.ts";
import { allOrProblems } from "../../problems.ts";
import { reportSecretValues } from "../../secrets.ts";
import { within } from "../../source.ts";
import type { Patch, StepContext, StepOutput } from "../step-kind.ts";
import { configVariables } from "./config.ts";
import { mountFiles } from "./files.ts";
import { hostVariables } from "./hosts.ts";
import { podTemplate } from "./pod.ts";
import { AppSecrets } from "./secrets.ts";
import { type App, settleApp } from "./settings.ts";
import { workloadObjects, workloadOf } from "./workloads.ts";

/** A later variable beats an earlier one, and can use any earlier one as `$(NAME)`. */
function variablesOf(app: App, secrets: AppSecrets, context: StepContext): EnvVar[] {
  const all: EnvVar[] = [...hostVariables(app, context), ...configVariables(app, context), ...(app.env ?? [])];
  return all
    .filter(({ name }, index) => all.findLastIndex((other) => other.name === name) === index)
    .map((variable) => {
      const secretKeyRef = secrets.locate(variable.value ?? "");
      return secretKeyRef ? { name: variable.name, valueFrom: { secretKeyRef } } : variable;
    });
}

/** `ingress` and `prometheus` first, then the accessories by name, so that the order of patchers is fixed. */
function moduleCalls(app: App, workload: Workload): ModuleCall[] {
  const { name, source, ingress, prometheus, accessories = {} } = app;
  const shared = { name, key: name, workload };
  const calls: ModuleCall[] = [];
  if (ingress) calls.push({ ...shared, module: "network", input: { ingress }, source });
  if (prometheus) {
    calls.push({
      ...shared,
      module: "monitoring",
      input: prometheus as JsonObject,
      source: within(source, ["prometheus"]),
    });
  }
  for (const [key, { module, ...input }] of Object.entries(accessories).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const own = within(source, ["accessories", key]);
    calls.push({ module, name: `${name}-${key}`, key, input: input as JsonObject, source: own, workload });
  }
  return calls;
}

function warnOfOverrides(env: EnvVar[], patches: Patch[], { name: step, place, warn }: StepContext): void {
  for (const { patcher, origin } of patches) {
    for (const { name, remove } of patcher.environments ?? []) {
      if (remove || !env.some((own) => own.name === name)) continue;
      warn(problem("env-replaced", `Step ${step}: ${origin} replaces the app's own variable ${name}.`, { place }));
    }
  }
}

export async function renderApp(written: JsonObject, context: StepContext): Promise<StepOutput> {
  const app = await settleApp(written, context);
  const workload = workloadOf(app, context.namespace);
  const generated = new GeneratedSecrets(context.onSecret);
  const secrets = new AppSecrets(app, generated.generate);
  const env = variablesOf(app, secrets, context);
  const mounts = mountFiles(app, secrets, context);
  const objects = [...workloadObjects(app, podTemplate(app, env, mounts)), ...mounts.objects, ...secrets.objects()];
  // Through text, which drops the fields that are undefined.
  const manifests = parseJson<Manifest["object"][]>(stringifyJson(objects)).map((object) => ({ object }));
  for (const { object } of manifests) reportSecretValues(object, context.onSecret);

  const outputs = await allOrProblems(moduleCalls(app, workload).map((call) => runModule(call, context)));
  const patches = outputs.flatMap((output) => output.patches ?? []);
  warnOfOverrides(env, patches, context);
  return {
    manifests: [...generated.mark(manifests), ...outputs.flatMap((output) => output.manifests)],
    patches,
    generated: outputs.flatMap((output) => output.generated ?? []),
    // A Job cannot be edited, so a changed one runs anew.
    ...(app.type === "job" && { defaults: { forceReplaceOnError: true } }),
  };
}
