import {
  type Capabilities,
  fail,
  formatId,
  formatPath,
  formatPlace,
  type IndexPath,
  identityOf,
  isObject,
  isSecret,
  type JsonObject,
  memo,
  type Place,
  type Problem,
  problem,
  type Resource,
} from "@fairlead/model";
import type { Manifest } from "../documents.ts";
import { NAMESPACE } from "../field-schemas.ts";
import { locate } from "../source.ts";
import { findCiphertext } from "./ciphertext.ts";
import { type Defect, normalize } from "./normalize.ts";
import { findScopes } from "./scope.ts";

const MAX_OBJECTS = 50_000;

export interface RenderedStep {
  name: string;
  place: Place;
  namespace: string;
  manifests: Manifest[];
}

interface Settled {
  id?: string;
  attributes?: JsonObject;
  defects: Defect[];
}

/** By namespace. Targets that share a manifest and a namespace share the result. */
const settledManifests = new WeakMap<Manifest, Map<string | undefined, Settled>>();

function nameDefect({ name, generateName }: JsonObject): string | undefined {
  if (typeof name === "string" && name !== "") {
    return /[/%]|^\.\.?$/.test(name) ? "has a name that Kubernetes forbids: `.`, `..`, or one with / or %." : undefined;
  }
  if (name !== undefined && name !== null && name !== "")
    return "has a metadata.name that is not text. Put it in quotes.";
  if (generateName) return "has generateName, so no later run could find it again. Give it a metadata.name.";
  return "has no metadata.name. Give it one.";
}

/** `fallback` is absent for a cluster-scoped kind. */
function settle({ object }: Manifest, fallback: string | undefined): Settled {
  const metadata = isObject(object.metadata) ? object.metadata : {};
  const path = findCiphertext(object);
  if (path) {
    const remedy = "Whole files are decrypted in a manifests step and in valuesFiles, so move it there.";
    return {
      defects: [{ code: "ciphertext", message: `holds SOPS ciphertext at ${formatPath(path)}. ${remedy}`, path }],
    };
  }
  const message = nameDefect(metadata);
  if (message) return { defects: [{ code: "invalid-name", message, path: ["metadata", "name"] }] };
  const namespace = fallback && (metadata.namespace === "" ? fallback : (metadata.namespace ?? fallback));
  if (namespace !== undefined && (typeof namespace !== "string" || !NAMESPACE.test(namespace))) {
    const message = "has a bad metadata.namespace. It must be text: up to 63 lower-case letters, digits and dashes.";
    return { defects: [{ code: "invalid-name", message, path: ["metadata", "namespace"] }] };
  }
  const { apiVersion, kind } = object;
  return {
    id: formatId({ apiVersion, kind, namespace, name: String(metadata.name) }),
    ...normalize(object, namespace),
  };
}

function settleOnce(manifest: Manifest, fallback: string | undefined): Settled {
  const results = settledManifests.get(manifest) ?? new Map<string | undefined, Settled>();
  settledManifests.set(manifest, results);
  return memo(results, fallback, () => settle(manifest, fallback));
}

async function problemOf(defect: Defect, { source, object }: Manifest, place: Place, id?: string): Promise<Problem> {
  const other = source && defect.also ? ` The first is at ${formatPlace(await locate(source, defect.also))}.` : "";
  const about = { id, place: source ? await locate(source, defect.path) : place };
  return problem(defect.code, `${id ?? `This ${object.kind}`} ${defect.message}${other}`, about);
}

export function unstablePaths({ object, unstable }: Manifest): IndexPath[] | undefined {
  return unstable?.map((path) => (isSecret(object) && path[0] === "stringData" ? path.with(0, "data") : path));
}

/** Turns what the steps gave into resources with ids, and finds what no cluster would accept. */
export async function settleResources(
  steps: RenderedStep[],
  capabilities: Capabilities | undefined,
): Promise<{ resources: Resource[]; errors: Problem[]; warnings: Problem[] }> {
  const all = steps.flatMap(({ manifests }) => manifests);
  if (all.length > MAX_OBJECTS)
    fail("too-large", `This target has ${all.length} objects, over the limit of ${MAX_OBJECTS}. Split the project.`);
  const isNamespaced = await findScopes(all, capabilities);
  const resources = new Map<string, Resource & { place: Place }>();
  const errors: Problem[] = [];
  const warnings: Problem[] = [];
  for (const step of steps) {
    for (const manifest of step.manifests) {
      const place = manifest.place ?? step.place;
      const { id, attributes, defects } = settleOnce(
        manifest,
        isNamespaced(manifest.object) ? step.namespace : undefined,
      );
      for (const defect of defects) errors.push(await problemOf(defect, manifest, place, id));
      if (!id || !attributes) continue;
      const twin = resources.get(identityOf(id));
      if (twin) {
        const where = `here (step ${step.name}) and at ${formatPlace(twin.place)} (step ${twin.step})`;
        errors.push(problem("duplicate-resource", `${id} is defined twice: ${where}. Remove one.`, { id, place }));
        continue;
      }
      const unstable = unstablePaths(manifest);
      resources.set(identityOf(id), {
        id,
        type: "Kubernetes",
        step: step.name,
        attributes,
        place,
        ...(unstable && { unstable }),
        ...(manifest.generatedLines && { generatedLines: manifest.generatedLines }),
        ...(manifest.shapes && { shapes: manifest.shapes }),
        ...(manifest.secrets?.length && { secrets: manifest.secrets }),
      });
      if (!unstable || manifest.generated) continue;
      const where = unstable.map(formatPath).join(", ");
      const remedy =
        "The live value is kept until an edit changes what it is made from. Set it yourself, or have the chart reuse the live one with `lookup`.";
      warnings.push(
        problem("unstable-render", `${id} differs between two renders, at ${where}. ${remedy}`, { id, place }),
      );
    }
  }
  return { resources: [...resources.values()], errors, warnings };
}
