import {
  declaresSensitive,
  equalJson,
  type IndexPath,
  type Json,
  type Masker,
  type PlannedChange,
  type Resource,
  type Spec,
  type TerraformConfiguration,
} from "@fairlead/model";

export const DATA_LOST = "what it holds outside the cluster";
export const VARIABLE_FILE = /\.tfvars(\.json)?$/;

export function configurationOf({ attributes }: Resource): TerraformConfiguration {
  return attributes as TerraformConfiguration;
}

export function learnValue(value: Json | undefined, masker: Masker): void {
  if (typeof value === "string" || typeof value === "number") masker.add(String(value));
  else if (value && typeof value === "object") for (const child of Object.values(value)) learnValue(child, masker);
}

/** Variable files, and the values of variables that are declared sensitive. */
function secretPaths(configuration: TerraformConfiguration): IndexPath[] {
  const { files, vars } = configuration;
  return [
    ...Object.keys(files).flatMap((name) => (VARIABLE_FILE.test(name) ? [["files", name]] : [])),
    ...Object.keys(vars).flatMap((name) =>
      declaresSensitive(configuration, "variable", name) ? [["vars", name]] : [],
    ),
  ];
}

export function learnConfigurationSecrets(resource: Resource, masker: Masker): IndexPath[] {
  const configuration = configurationOf(resource);
  const paths = secretPaths(configuration);
  for (const [field, name] of paths) if (field === "vars") learnValue(configuration.vars[String(name)], masker);
  for (const [key, value] of Object.entries(process.env)) {
    const [, name] = /^TF_VAR_(.+)/.exec(key) ?? [];
    if (name && declaresSensitive(configuration, "variable", name)) learnValue(value, masker);
  }
  return paths;
}

/** With no program to ask, only the configurations can be compared, and not what they make. */
export function compareConfigurations(before: Spec, after: Spec, unchecked: string): PlannedChange[] {
  const steps = new Set([...after.resources, ...before.resources].map(({ step }) => step));
  return [...steps].flatMap((step): PlannedChange[] => {
    const [old, now] = [before, after].map(({ resources }) => resources.find((resource) => resource.step === step));
    if (equalJson(old?.attributes, now?.attributes)) return [];
    const sensitive = [old, now].flatMap((side) => (side ? secretPaths(configurationOf(side)) : []));
    const change = { id: ((now ?? old) as Resource).id, step, before: old?.attributes, sensitive, unchecked };
    return now
      ? [{ ...change, action: old ? "update" : "create", after: now.attributes }]
      : [{ ...change, action: "delete", takesData: DATA_LOST }];
  });
}
