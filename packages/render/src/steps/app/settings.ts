import type { IndexPath, JsonObject } from "@fairlead/model";
import { configOf } from "../../modules/config.ts";
import { APP_DEFAULTS } from "../../modules/settings.ts";
import { suggest } from "../../project/suggest.ts";
import { type Finding, parseValid, throwFindings } from "../../project/validate.ts";
import { reportCredentials } from "../../secrets.ts";
import { type Source, within } from "../../source.ts";
import { mergeDeep } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";
import { appSchema, defaultsSchema, type WrittenApp } from "./schema.ts";
import { namesOf, targetNamesIn } from "./target-names.ts";

/** An app as one target has it: the workspace's defaults, then the app, then the target's overrides. */
export interface App extends Omit<WrittenApp, "targets" | "type"> {
  name: string;
  type: NonNullable<WrittenApp["type"]>;
  source: Source;
}

const ONLY_FOR = { scale: "service", ingress: "service", rollout: "service", schedule: "cron", timeZone: "cron" };

function repeats(list: { name: string }[] | undefined, path: IndexPath): Finding[] {
  return (list ?? []).flatMap(({ name }, index, all) =>
    all.findIndex((other) => other.name === name) < index
      ? [{ path: [...path, index, "name"], message: `repeats "${name}"` }]
      : [],
  );
}

function checkWritten(app: WrittenApp, type: App["type"], targets: string[] | undefined): Finding[] {
  const overrides = (app.targets ?? []).map((override, index) => [override, ["targets", index]] as const);
  const findings = [[app, []] as const, ...overrides].flatMap(([level, path]) => [
    ...repeats(level.env, [...path, "env"]),
    ...Object.entries(ONLY_FOR)
      .filter(([field, only]) => field in level && type !== only)
      .map(([field, only]) => ({ path: [...path, field], message: `works only in an app of type ${only}` })),
  ]);
  for (const [{ name }, path] of overrides) {
    if (!targets || targets.includes(name)) continue;
    findings.push({ path: [...path, "name"], message: `is not a target of the project. ${suggest(name, targets)}` });
  }
  if (type === "cron" && !app.schedule) findings.push({ path: ["schedule"], message: "is missing" });
  if (app.imageTag && /@|:[^/]*$/.test(app.image)) {
    findings.push({ path: ["imageTag"], message: "is a second tag, since the image has one. Keep one of them" });
  }
  return [...findings, ...repeats(app.ports, ["ports"]), ...repeats(app.targets, ["targets"])];
}

/** Mappings merge and variables go by name. A probe or a budget is replaced whole, since its fields exclude each other. */
function overlay(base: Partial<WrittenApp>, over: Partial<WrittenApp>): Partial<WrittenApp> {
  const merged = mergeDeep(base as JsonObject, over as JsonObject) as Partial<WrittenApp>;
  const env = new Map([...(base.env ?? []), ...(over.env ?? [])].map((variable) => [variable.name, variable]));
  const disruptionBudget = over.scale?.disruptionBudget;
  return {
    ...merged,
    env: [...env.values()],
    probes: { ...base.probes, ...over.probes },
    ...(disruptionBudget && { scale: { ...merged.scale, disruptionBudget } }),
  };
}

export async function settleApp(value: JsonObject, context: StepContext): Promise<App> {
  const { name, project, target, onSecret } = context;
  const source = within(context.source, ["app"]);
  const written = await parseValid(appSchema, value, source);
  const { targets = [], type = written.schedule ? "cron" : "service", ...own } = written;
  // A preview's project has no other target, and its pull request's ordinary plan checks the names.
  await throwFindings(checkWritten(written, type, target.preview ? undefined : targetNamesIn(project)), source);
  const defaults = await configOf(APP_DEFAULTS, defaultsSchema, context);
  const overrides = namesOf(target).flatMap((wanted) => targets.filter((level) => level.name === wanted));
  const app = [own, ...(overrides as Partial<WrittenApp>[])].reduce(overlay, defaults) as WrittenApp;
  reportCredentials([app.env, app.config] as JsonObject[] & unknown[], onSecret);
  return { ...app, name, type, source };
}
