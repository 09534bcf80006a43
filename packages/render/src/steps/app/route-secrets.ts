import {
  declaresSensitive,
  formatId,
  isObject,
  type JsonObject,
  parseId,
  type Resource,
  schemeOf,
  type TerraformConfiguration,
  valueAt,
  withValue,
} from "@fairlead/model";
import { envOf } from "../../patches/workload.ts";
import { containersOf } from "../../resources/containers.ts";

export function referencesSecretOf(app: string): string {
  return `${app}-refs`;
}

function isSecret(value: unknown, resources: Resource[]): value is string {
  const scheme = typeof value === "string" && schemeOf(value);
  if (scheme !== "output") return scheme === "ref";
  const [step, name = ""] = String(value).slice("output://".length).split("/");
  const source = resources.find((resource) => resource.type === "Terraform" && resource.step === step);
  return source !== undefined && declaresSensitive(source.attributes as TerraformConfiguration, "output", name);
}

/** The workload with its secrets read from the Secret, and the references that the Secret must hold for that. */
function routed({ attributes, step }: Resource, resources: Resource[]): [JsonObject, Map<string, string>] {
  const references = new Map<string, string>();
  const fromSecret = (name: string, reference: string): JsonObject => {
    references.set(name, reference);
    return { name, valueFrom: { secretKeyRef: { name: referencesSecretOf(step), key: name } } };
  };
  let workload = attributes;
  for (const [container, path] of containersOf(attributes)) {
    const known = references.size;
    const env = envOf(container).map((variable) =>
      isSecret(variable.value, resources) ? fromSecret(String(variable.name), variable.value) : variable,
    );
    for (const field of ["command", "args"]) {
      for (const [index, word] of [container[field]].flat().entries()) {
        if (!isSecret(word, resources)) continue;
        // The kubelet fills the variable in.
        const name = `FAIRLEAD_${field.toUpperCase()}_${index}`;
        env.push(fromSecret(name, word));
        workload = withValue(workload, [...path, field, index], `$(${name})`);
      }
    }
    if (references.size > known) workload = withValue(workload, [...path, "env"], env);
  }
  return [workload, references];
}

function secretWith(references: Map<string, string>, workload: Resource, resources: Resource[]): Resource {
  const { namespace } = parseId(workload.id);
  const name = referencesSecretOf(workload.step);
  const id = formatId({ apiVersion: "v1", kind: "Secret", namespace, name });
  const { unstable: _, secrets: __, ...origin } = workload;
  const secret = resources.find((resource) => resource.id === id && resource.step === workload.step) ?? {
    ...origin,
    id,
    attributes: { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, type: "Opaque" },
  };
  const earlier = valueAt(secret.attributes, ["data"]);
  const added = [...references].map(([key, reference]) => [key, Buffer.from(reference).toString("base64")]);
  const data = { ...(isObject(earlier) && earlier), ...Object.fromEntries(added) };
  return { ...secret, attributes: { ...secret.attributes, data } };
}

/**
 * Moves each secret that would stand in an app's workload into the app's Secret. It comes last, since patches and
 * modules add variables too, and only a Terraform step's files tell which of its outputs are sensitive.
 */
export function routeAppSecrets(resources: Resource[], apps: Set<string>): Resource[] {
  let all = resources;
  for (const workload of resources.filter(({ id, step }) => apps.has(step) && parseId(id).name === step)) {
    const [attributes, references] = routed(workload, resources);
    if (references.size === 0) continue;
    const secret = secretWith(references, workload, resources);
    all = all.flatMap((resource) => {
      if (resource === workload) return [{ ...workload, attributes }, secret];
      return resource.id === secret.id && resource.step === secret.step ? [] : resource;
    });
  }
  return all;
}
