import type { Job } from "@fairlead/engine";
import { NAMESPACE_TYPE } from "@fairlead/kube";
import {
  FairleadError,
  fail,
  formatTarget,
  ownerOf,
  type Problem,
  parseId,
  problem,
  type Resource,
  type Spec,
  type Target,
} from "@fairlead/model";
import { OWNER_LABEL } from "@fairlead/runtimes";
import type { Session } from "./session.ts";

/** No step of a project can have this name. */
export const PREVIEW_STEP = "(preview)";

/** The spec with the preview's namespace as a resource of its own. Nothing outside that namespace may be in it. */
export function withOwnNamespace(spec: Spec, { namespace: name }: Target): Spec {
  const remedy = "Leave its namespace out, or leave its step out with `when: '!target.preview'`.";
  // Helm stores a release in its own namespace, wherever its objects are.
  const releases = spec.steps.flatMap(({ helmRelease, name: step }) => {
    if (!helmRelease || helmRelease.namespace === name) return [];
    const message = `The Helm release of the step ${step} is outside the preview's namespace ${name}. ${remedy}`;
    return problem("outside-preview", message);
  });
  const strays = spec.resources
    .filter(({ id, context }) => parseId(id).namespace !== name || context !== undefined)
    .map((stray) =>
      problem("outside-preview", `${stray.id} is outside the preview's namespace ${name}. ${remedy}`, stray),
    );
  if (releases.length + strays.length > 0) throw new FairleadError([...releases, ...strays]);
  const attributes = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  const namespace: Resource = { id: `v1:Namespace:${name}`, type: "Kubernetes", step: PREVIEW_STEP, attributes };
  const steps = spec.steps.map((step) => ({ ...step, dependsOn: [PREVIEW_STEP, ...step.dependsOn] }));
  return {
    ...spec,
    steps: [{ name: PREVIEW_STEP, dependsOn: [], options: {} }, ...steps],
    resources: [namespace, ...spec.resources],
  };
}

export function previewClashes(previews: Target[], ordinary: Target[]): Problem[] {
  return previews.flatMap((preview) => {
    const other = [...ordinary, ...previews].find(
      (target) =>
        target !== preview &&
        (target.namespace === preview.namespace || formatTarget(target) === formatTarget(preview)),
    );
    const remedy = "Change `preview.namespace`, or that target.";
    return other
      ? problem(
          "preview-clash",
          `The preview of ${preview.project} would have the name or namespace of ${formatTarget(other)}. ${remedy}`,
        )
      : [];
  });
}

/** A pull request writes its own template, so the cluster has the last word on whose namespace and releases these are. */
export async function refuseTakeover({ target, history }: Job, session: Session): Promise<void> {
  const address = { type: NAMESPACE_TYPE, name: target.namespace };
  const [{ ledger }, live] = await Promise.all([
    history,
    session.clusterOf(target).get(address, { signal: session.settings.signal }),
  ]);
  if (live && live.metadata.labels?.[OWNER_LABEL] !== ownerOf(target) && session.request.command !== "destroy") {
    fail(
      "preview-clash",
      `The namespace ${target.namespace} exists, and this preview did not make it. Change \`preview.namespace\`.`,
    );
  }
  const own = new Set(ledger.resources.filter(({ step }) => step === PREVIEW_STEP).map(({ id }) => parseId(id).name));
  if (ledger.resources.some(({ id, step }) => step !== PREVIEW_STEP && !own.has(parseId(id).namespace ?? ""))) {
    fail(
      "preview-clash",
      `${formatTarget(target)} has releases that no preview made. Rename or destroy that target first.`,
    );
  }
}
