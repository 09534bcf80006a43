import { dumpYaml, fail, formatPath, isObject, type JsonObject, schemeOf } from "@fairlead/model";
import type { EnvVar } from "../../modules/module.ts";
import { variableName } from "../../modules/schemas.ts";
import { findSettings, readSettings } from "../../project/settings-file.ts";
import { reportCredentials } from "../../secrets.ts";
import { mergeDeep, stringsIn } from "../../values.ts";
import type { StepContext } from "../step-kind.ts";
import type { App } from "./settings.ts";
import { namesOf } from "./target-names.ts";

const CONFIG_VARIABLE = "APP_CONFIG";
/** Linux starts no program that has a longer variable. */
const MAX_VARIABLE_BYTES = 128 * 1024;

function isReference(value: unknown): value is string {
  return typeof value === "string" && (schemeOf(value) !== undefined || value.startsWith("secret://"));
}

/** Config is data, so Kubernetes must not expand a `$(NAME)` in it. */
function literal(name: string, text: string): EnvVar {
  if (Buffer.byteLength(`${name}=${text}`) >= MAX_VARIABLE_BYTES) {
    fail("too-large", `The variable ${name} is over the limit of 128 KiB. Mount such config with files.`);
  }
  return { name, value: text.replace(/\$(?=[$(])/g, "$$$$") };
}

function asYaml(name: string, config: JsonObject): EnvVar {
  const [, path] = [...stringsIn(config)].find(([text]) => isReference(text)) ?? [];
  if (path) {
    const remedy = "Move it to env, or to the top level of the app's config.";
    fail(
      "nested-reference",
      `${formatPath(path)} is a reference, which cannot be part of the YAML in ${name}. ${remedy}`,
    );
  }
  return literal(name, dumpYaml(config));
}

function sharedConfig(name: string, { checkout, directory, target, onSecret }: StepContext): JsonObject {
  const paths = [name, ...namesOf(target).map((own) => `${name}.${own}`)].flatMap(
    (file) => findSettings(checkout, directory, `configs/${file}`) ?? [],
  );
  if (paths.length === 0)
    fail("config-missing", `There is no configs/${name}.yaml in the project's folder or any above it.`);
  const layers = paths.map((path) => {
    const { value, source } = readSettings(checkout, path);
    reportCredentials(value, onSecret);
    return isObject(value)
      ? value
      : fail("invalid-project", "A config must be a mapping.", { place: { file: source.file } });
  });
  return layers.reduce(mergeDeep);
}

function ownVariables(config: JsonObject): EnvVar[] {
  const entries = Object.entries(config);
  const scalars = entries.flatMap(([key, value]) => {
    if (isReference(value)) return [{ name: variableName(key), value }];
    return typeof value === "object" || !/^[A-Za-z_]/.test(key) ? [] : [literal(variableName(key), String(value))];
  });
  return [...scalars, asYaml(CONFIG_VARIABLE, Object.fromEntries(entries.filter(([, value]) => !isReference(value))))];
}

/** The values stand in the Pod's template, so that a plan shows them and a change rolls the Pods. */
export function configVariables({ config, configs = [] }: App, context: StepContext): EnvVar[] {
  const shared = configs.map((name) => asYaml(variableName(name), sharedConfig(name, context)));
  const variables = [...shared, ...(config ? ownVariables(config) : [])];
  const twin = variables.find(({ name }, index) => variables.findIndex((other) => other.name === name) < index);
  if (twin) fail("duplicate-entry", `Two keys or names of its config both give the variable ${twin.name}. Rename one.`);
  return variables;
}
