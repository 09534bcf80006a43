import type { KubeObject } from "@fairlead/kube";
import type { HelmRelease, Resource, Spec } from "@fairlead/model";
import { RELEASE_NAME_ANNOTATION, RELEASE_NAMESPACE_ANNOTATION } from "../kubernetes/labels.ts";

export function keyOf({ kind, metadata }: KubeObject): string {
  return `${kind}/${metadata.name}`;
}

export function isHelmHook({ metadata }: KubeObject): boolean {
  return metadata.annotations?.["helm.sh/hook"] !== undefined;
}

/** Whether it comes from a crds/ folder, whose objects Helm creates once and never owns. */
export function isFromCrds({ step, attributes }: Resource, spec: Spec): boolean {
  const { helmRelease } = spec.steps.find(({ name }) => name === step) ?? {};
  return helmRelease?.crds.includes(keyOf(attributes as KubeObject)) ?? false;
}

function marked(object: KubeObject, { name, namespace }: HelmRelease): KubeObject {
  const { metadata } = object;
  const labels = { ...metadata.labels, "app.kubernetes.io/managed-by": "Helm" };
  const annotations = {
    ...metadata.annotations,
    [RELEASE_NAME_ANNOTATION]: name,
    [RELEASE_NAMESPACE_ANNOTATION]: namespace,
  };
  return { ...object, metadata: { ...metadata, labels, annotations } };
}

/** The spec with the label and annotations that Helm puts on every ordinary object. */
export function withHelmMarks(spec: Spec): Spec {
  const releases = new Map(spec.steps.map(({ name, helmRelease }) => [name, helmRelease]));
  const resources = spec.resources.map((resource) => {
    const [release, object] = [releases.get(resource.step), resource.attributes as KubeObject];
    if (!release || isHelmHook(object) || isFromCrds(resource, spec)) return resource;
    return { ...resource, attributes: marked(object, release) };
  });
  return { ...spec, resources };
}
