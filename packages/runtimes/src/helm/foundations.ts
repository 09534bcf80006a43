import { type Cluster, type KubeObject, unlessForbidden } from "@fairlead/kube";
import { formatId, identityOf, type PlanInput, type Resource, type Spec } from "@fairlead/model";
import { refOf } from "../kubernetes/item.ts";
import { NAMESPACE } from "../kubernetes/kinds.ts";
import { TARGET_STEP } from "../kubernetes/plan/objects.ts";
import { isFromCrds, withHelmMarks } from "./marks.ts";

export function namespaceObject(name: string): KubeObject {
  return { apiVersion: "v1", kind: NAMESPACE, metadata: { name } };
}

/** The namespaces of `createNamespace` that nothing else brings. */
function namespacesToCreate({ spec, target, neighbours }: PlanInput): Resource[] {
  const supplied = [spec, ...neighbours.upstream.map((other) => other.spec)].flatMap(({ resources }) => resources);
  const names = spec.steps.flatMap(({ helmRelease }) =>
    helmRelease?.options.createNamespace ? helmRelease.namespace : [],
  );
  return [...new Set(names)]
    .filter((name) => name !== target.namespace)
    .map((name): Resource => {
      const attributes = namespaceObject(name);
      return { id: formatId(refOf(attributes)), type: "Helm", step: TARGET_STEP.name, attributes };
    })
    .filter(({ id }) => !supplied.some((other) => other.id === id));
}

/**
 * The spec as it is planned. A release's namespace and its crds/ are created if they are missing, and never updated,
 * owned or deleted, so they are in it only while they are missing, and under no step.
 */
export async function plannedSpec(cluster: Cluster, input: PlanInput): Promise<{ spec: Spec; unowned: Set<string> }> {
  const { signal } = input;
  const spec = withHelmMarks(input.spec);
  const foundations = [
    ...spec.resources.filter((resource) => isFromCrds(resource, spec)),
    ...namespacesToCreate(input),
  ];
  const missing = foundations.map(async (resource): Promise<Resource[]> => {
    const { apiVersion, kind, namespace, name } = refOf(resource.attributes as KubeObject);
    const type = await cluster.resolveAnyVersion(apiVersion, kind);
    const options = { metadataOnly: true, signal };
    const live = type && (await cluster.get({ type, namespace, name }, options).catch(unlessForbidden(true)));
    return live ? [] : [{ ...resource, step: TARGET_STEP.name }];
  });
  const unowned = new Set(foundations.map(({ id }) => identityOf(id)));
  const owned = spec.resources.filter(({ id }) => !unowned.has(identityOf(id)));
  const resources = [...(await Promise.all(missing)).flat(), ...owned];
  return { spec: { ...spec, steps: [...spec.steps, TARGET_STEP], resources }, unowned };
}
