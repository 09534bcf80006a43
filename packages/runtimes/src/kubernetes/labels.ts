export const OWNER_LABEL = "fairlead.dev/owner";
/** `project/target` whose object this one may take over. */
export const ADOPT_ANNOTATION = "fairlead.dev/adopt-from";
/** Marks which run of a hook an object is, so that a later run can rejoin it. */
export const HOOK_RUN_ANNOTATION = "fairlead.dev/hook-run";
/** On an app's Deployment: how far its canary has got, and which of its releases are bad. */
export const CANARY_STATE_ANNOTATION = "fairlead.dev/canary-state";
/** Beside it: what `pause`, `promote` or `abort` asks of the ramp. */
export const CANARY_REQUEST_ANNOTATION = "fairlead.dev/canary-request";
/** On each temporary object of a canary: the name of its app. */
export const CANARY_OF_LABEL = "fairlead.dev/canary-of";
export const LAST_APPLIED_ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration";
export const REVISION_ANNOTATION = "deployment.kubernetes.io/revision";
export const TEMPLATE_GENERATION_ANNOTATION = "deprecated.daemonset.template.generation";

/** The annotations that Fairlead shares with Helm, under either prefix. */
export function sharedAnnotation(annotations: Record<string, string> | undefined, name: string): string | undefined {
  const value = annotations?.[`fairlead.dev/${name}`] ?? annotations?.[`helm.sh/${name}`];
  return value === undefined ? undefined : String(value).trim().toLowerCase();
}

/** Helm puts these on each object of a release. */
export const RELEASE_NAME_ANNOTATION = "meta.helm.sh/release-name";
export const RELEASE_NAMESPACE_ANNOTATION = "meta.helm.sh/release-namespace";
